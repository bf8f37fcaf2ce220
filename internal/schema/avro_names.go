package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Pulsar takes names with any letters, and with the "$" of Java's nested classes. The
// library refuses those, unless its checks are turned off for the whole process, so
// it sees each as a code.
var (
	foreign = regexp.MustCompile(`\$|[^\x00-\x7F\PL]`)
	code    = regexp.MustCompile(`_U[0-9A-F]{4,6}_`)
)

// naming are the attributes that hold names, or refer to a type by its name. By
// the time they are read, only an enum has a default.
var naming = []string{"name", "namespace", "aliases", "type", "items", "values", "symbols", "default"}

// escapeNames escapes a name, or those directly in a list.
func escapeNames(tree any) any {
	switch node := tree.(type) {
	case string:
		return foreign.ReplaceAllStringFunc(node, func(letter string) string { return fmt.Sprintf("_U%04X_", []rune(letter)[0]) })
	case []any:
		for i, child := range node {
			if name, ok := child.(string); ok {
				node[i] = escapeNames(name)
			}
		}
	}
	return tree
}

// refuseEscapes is for names that meet a Go type's tags and values, which are not escaped.
func refuseEscapes(fields, symbols []any) error {
	for _, name := range slices.Concat(fields, symbols) {
		if field, ok := name.(map[string]any); ok {
			name = field["name"]
		}
		if text, _ := name.(string); foreign.MatchString(text) {
			return fmt.Errorf(`the field or symbol %q has a %q, which only types and namespaces may have; rename it, and keep a field's old name as an alias`,
				text, foreign.FindString(text))
		}
	}
	return nil
}

// unescaped returns text with its names as the definition has them.
func unescaped(text string) string {
	if !strings.Contains(text, "_U") {
		return text
	}
	return code.ReplaceAllStringFunc(text, func(found string) string {
		number, _ := strconv.ParseInt(strings.Trim(found, "_U"), 16, 32) // It has at most six digits.
		if letter := string(rune(number)); foreign.MatchString(letter) {
			return letter
		}
		return found
	})
}
