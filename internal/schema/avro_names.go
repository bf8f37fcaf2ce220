package schema

import (
	"fmt"
	"slices"
	"strings"
)

// dollar stands for "$" in the names that the library sees. Java names nested
// classes with one, and Pulsar accepts that. The library refuses it, unless its
// checks are turned off for the whole process.
const dollar = "_U0024_"

// naming are the attributes that hold names, or refer to a type by its name. By
// the time they are read, only an enum has a default.
var naming = []string{"name", "namespace", "aliases", "type", "items", "values", "symbols", "default"}

// escapeNames escapes a name, or those directly in a list.
func escapeNames(tree any) any {
	switch node := tree.(type) {
	case string:
		return strings.ReplaceAll(node, "$", dollar)
	case []any:
		for i, child := range node {
			if name, ok := child.(string); ok {
				node[i] = escapeNames(name)
			}
		}
	}
	return tree
}

// refuseDollars is for names that meet a Go type's tags and values, which are not escaped.
func refuseDollars(fields, symbols []any) error {
	for _, name := range slices.Concat(fields, symbols) {
		if field, ok := name.(map[string]any); ok {
			name = field["name"]
		}
		if text, _ := name.(string); strings.Contains(text, "$") {
			return fmt.Errorf(`the field or symbol %q has a "$", which only types and namespaces may have; rename it, and keep a field's old name as an alias`, text)
		}
	}
	return nil
}

// unescaped returns text with its names as the definition has them.
func unescaped(text string) string { return strings.ReplaceAll(text, dollar, "$") }
