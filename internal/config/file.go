package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// readFile returns a YAML file's settings as nested maps of text.
//
// Viper's own reader would let the last of "Port" and "port" win, ignore a
// second document and turn the name 007 into 7, so the file is checked against
// the schema while its spelling and line numbers are still known.
func readFile(path string) (map[string]any, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read settings: %w", err)
	}
	root, err := onlyDocument(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if root == nil {
		return map[string]any{}, nil
	}
	settings, err := readSection(root, rootKey())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return settings, nil
}

// onlyDocument returns the one document in data that is not empty, if any.
func onlyDocument(data []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("%w%s", err, likelyCause(data))
		case isNull(doc.Content[0]):
		case root != nil:
			return nil, errorAt(&doc, `a second YAML document starts here; remove the "---" and merge the two`)
		default:
			root = doc.Content[0]
		}
	}
}

// likelyCause points at what looks right in an editor or comes along with a paste,
// which the parser's errors do not name.
func likelyCause(data []byte) string {
	for i, line := range strings.Split(string(data), "\n") {
		line, _, _ = strings.Cut(line, "#")
		switch {
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return fmt.Sprintf("; line %d is indented with a tab, and YAML wants spaces", i+1)
		case strings.HasPrefix(strings.TrimSpace(line), "```"):
			return fmt.Sprintf("; line %d is a Markdown fence, so delete it and the one that closes it", i+1)
		case strings.ContainsRune(line, '\u00A0'):
			return fmt.Sprintf("; line %d has a no-break space, and YAML wants a plain one", i+1)
		}
	}
	return ""
}

func readValue(node *yaml.Node, k key) (any, error) {
	node = resolve(node)
	switch {
	case !strings.HasPrefix(node.ShortTag(), "!!") || node.ShortTag() == "!!binary":
		return nil, errorAt(node, "%s has a YAML tag: want a plain value, in quotes if it starts with \"!\"", k.path())
	case k.isSection():
		return readSection(node, k)
	case k.typ.Kind() == reflect.Slice:
		return readList(node, k)
	case node.Kind != yaml.ScalarNode:
		return nil, errorAt(node, "%s is %s: want a single value", k.path(), describe(node, k))
	default:
		return node.Value, nil
	}
}

func readSection(node *yaml.Node, section key) (map[string]any, error) {
	if node.Kind != yaml.MappingNode {
		return nil, errorAt(node, "%s is %s: want keys among %s",
			cmp.Or(section.path(), "the file"), describe(node, section), childNames(section))
	}
	settings := map[string]any{}
	firstLine := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		name, value := resolve(pair[0]), pair[1]
		k, err := lookUp(name, section)
		if err != nil {
			return nil, err
		}
		if line, seen := firstLine[k.name]; seen {
			return nil, errorAt(name, "%s is already set on line %d; keep one", k.path(), line)
		}
		firstLine[k.name] = name.Line
		if isNull(value) || k.typ.Kind() == reflect.Slice && isEmptyList(value) {
			continue
		}
		if settings[k.name], err = readValue(value, k); err != nil {
			return nil, err
		}
	}
	return settings, nil
}

func readList(node *yaml.Node, list key) ([]any, error) {
	if node.Kind != yaml.SequenceNode {
		return nil, errorAt(node, "%s is %s: want a list", list.path(), describe(node, list))
	}
	items := make([]any, len(node.Content))
	for i, item := range node.Content {
		var err error
		items[i], err = readValue(item, list.item(i))
		if err != nil {
			return nil, err
		}
	}
	return items, nil
}

func lookUp(node *yaml.Node, section key) (key, error) {
	name := strings.ToLower(node.Value)
	for child := range section.children() {
		if child.name == name {
			return child, nil
		}
	}
	path := join(section.path(), node.Value)
	if outer, _, glued := strings.Cut(node.Value, ":"); glued {
		// What follows the colon is a value, and may be a secret.
		return key{}, errorAt(node, "want a space after %q", outer+":")
	}
	if outer, inner, dotted := strings.Cut(node.Value, "."); dotted {
		return key{}, errorAt(node, "unknown key %q; a file nests keys, so indent %q under %q", path, inner, outer)
	}
	return key{}, errorAt(node, "unknown key %q; did you mean %q?", path, section.nearest(name))
}

func childNames(section key) string {
	var names []string
	for child := range section.children() {
		names = append(names, child.name)
	}
	return strings.Join(names, ", ")
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func isEmptyList(node *yaml.Node) bool {
	return node.Kind == yaml.SequenceNode && len(node.Content) == 0
}

func resolve(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// describe says what was found at k in place of the right shape.
func describe(node *yaml.Node, k key) string {
	switch {
	case node.Kind == yaml.MappingNode:
		return "a section"
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case k.holdsSecret():
		// Such as a URL directly under nats, or a --config that names a key file.
		return "a single value"
	default:
		return fmt.Sprintf("%.80q", node.Value)
	}
}

func errorAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(format, args...))
}
