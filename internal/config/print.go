package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

// WriteYAML writes every setting to w in the form that [Load] reads. Secrets
// are written as empty, with a comment if they are set.
func WriteYAML(c Config, w io.Writer) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(toYAML(reflect.ValueOf(c))), encoder.Close()); err != nil {
		return fmt.Errorf("write settings: %w", err)
	}
	return nil
}

func toYAML(v reflect.Value) *yaml.Node {
	switch v.Kind() {
	case reflect.Struct:
		section := &yaml.Node{Kind: yaml.MappingNode}
		for field, value := range v.Fields() {
			node := toYAML(value)
			if value.Kind() == reflect.Map {
				section.Content = append(section.Content, node.Content...)
				continue
			}
			if isSecret(field) && !value.IsZero() {
				node = yamlString("")
				node.LineComment = "set, but not shown"
			}
			section.Content = append(section.Content, yamlString(keyName(field)), node)
		}
		return section
	case reflect.Slice:
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range v.Seq2() {
			list.Content = append(list.Content, toYAML(item))
		}
		return list
	case reflect.Map:
		if single := v.MapIndex(reflect.ValueOf("")); single.IsValid() {
			return toYAML(single)
		}
		section := &yaml.Node{Kind: yaml.MappingNode}
		for _, name := range slices.SortedFunc(slices.Values(v.MapKeys()), func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) }) {
			section.Content = append(section.Content, toYAML(name), toYAML(v.MapIndex(name)))
		}
		return section
	case reflect.String:
		return yamlString(v.String())
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v)}
	}
}

func yamlString(s string) *yaml.Node {
	var node yaml.Node
	node.SetString(s)
	return &node
}
