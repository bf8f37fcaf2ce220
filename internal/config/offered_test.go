package config

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/geminga-mq/geminga/test/offered"
)

func TestOfferedSettings(t *testing.T) {
	var lines []string
	for _, k := range rootKey().descendants() {
		if k.isSection() {
			continue
		}
		lines = append(lines, k.path()+" "+kindOf(k.typ)+" "+variable(k.path()))
		if k.typ.Kind() == reflect.Slice && k.item(0).isSection() {
			for _, inner := range k.item(0).descendants() {
				if !inner.isSection() {
					lines = append(lines, strings.Replace(inner.path(), "[0]", "[]", 1)+" "+kindOf(inner.typ))
				}
			}
		}
	}
	for _, e := range append(new(Config).enums(), enum{key: "cluster.balancer", words: balancers}) {
		for _, word := range e.words {
			lines = append(lines, e.key+" may be "+word)
		}
	}
	for _, f := range flagTable() {
		lines = append(lines, f.path+" has the flag --"+f.name)
	}
	offered.Check(t, "settings", lines)
}

func kindOf(typ reflect.Type) string {
	switch {
	case typ == reflect.TypeFor[Size]():
		return "size"
	case typ == reflect.TypeFor[time.Duration]():
		return "duration"
	case typ.Kind() == reflect.Slice:
		return "[]" + kindOf(typ.Elem())
	}
	return typ.Kind().String()
}
