package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/geminga-mq/geminga/internal/policy"
)

// A Policy is one policy as YAML gives it: texts by key, such as "time": "3h".
// A policy that is a single value has it under the empty key.
type Policy map[string]string

// StoredPolicies returns the namespace's policies as the catalog keeps them.
func StoredPolicies(n Namespace) (map[string][]byte, error) {
	stored := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(n.Policies)) {
		row := policy.Named(name)
		if row == nil || !inSettings(row) {
			return nil, fmt.Errorf("no policy of a namespace is named %q", name)
		}
		var err error
		if stored[name], err = row.FromSettings(n.Policies[name]); err != nil {
			return nil, err
		}
	}
	return stored, policy.Load(stored).Check(policy.Retention.Row)
}

func inSettings(row *policy.Row) bool {
	return row.Namespace.Path != "" && len(row.Flags) > 0 && !row.NoEffect
}

// policyKeys returns the keys that the table of policies adds to a namespace.
func policyKeys(section string) (keys []key) {
	text := reflect.TypeFor[string]()
	for _, row := range policy.Rows() {
		if !inSettings(row) {
			continue
		}
		k := key{section: section, name: row.Name, typ: text}
		var fields []reflect.StructField
		for i, name := range row.Keys() {
			fields = append(fields, reflect.StructField{Name: fmt.Sprint("F", i), Type: text, Tag: reflect.StructTag(`mapstructure:"` + name + `"`)})
		}
		if fields != nil {
			k.typ = reflect.StructOf(fields)
		}
		keys = append(keys, k)
	}
	return keys
}
