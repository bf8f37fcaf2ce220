// Package meshtest checks the messages that cross nodes. It is for tests only.
package meshtest

import (
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/mesh"
)

var timeType = reflect.TypeFor[time.Time]()

// A filler gives every part of a value a content of its own, and notes the
// fields of the structs that it meets.
type filler struct {
	t       *testing.T
	count   int
	structs map[string]bool
}

func (f *filler) fill(v reflect.Value, path string, inMap bool) {
	f.count++
	n := f.count%100 + 1
	if inMap && v.Type() == reflect.TypeFor[kit.PID]() {
		f.structs[path+" IS IN A MAP, AND NOT TRANSLATED"] = true
	}
	switch kind := v.Kind(); {
	case v.Type() == timeType:
		v.Set(reflect.ValueOf(time.Unix(int64(n), 123456789).UTC()))
	case v.Type().Implements(reflect.TypeFor[encoding.BinaryMarshaler]()):
		f.structs[v.Type().String()+" is bytes of its own making"] = true
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString(fmt.Sprint(n))
	case v.CanInt():
		v.SetInt(int64(-n))
	case v.CanUint():
		v.SetUint(uint64(n))
	case v.CanFloat():
		v.SetFloat(float64(n) / 3)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem(), path, inMap)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case kind == reflect.Array:
		for i := range v.Len() {
			f.fill(v.Index(i), path, inMap)
		}
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		f.fill(key, path, true)
		f.fill(value, path, true)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case kind == reflect.Struct:
		var fields []string
		for field, value := range v.Fields() {
			if !field.IsExported() {
				fields = append(fields, field.Name+" DOES NOT CROSS")
				continue
			}
			fields = append(fields, strings.TrimSpace(fmt.Sprint(field.Name, " ", field.Type, " ", field.Tag)))
			f.fill(value, path+"."+field.Name, inMap)
		}
		f.structs[fmt.Sprintf("%s{%s}", v.Type(), strings.Join(slices.Sorted(slices.Values(fields)), ", "))] = true
	default:
		require.Failf(f.t, "not plain data", "%s is a %s", path, v.Type())
	}
}

func (f *filler) filled(msg any) any {
	v := reflect.New(reflect.TypeOf(msg)).Elem()
	f.fill(v, v.Type().String(), false)
	return v.Interface()
}

// Check sends each type of message through the codec with every field set. It
// then compares the names of types and fields, by which nodes of two releases
// know them, with testdata/messages. Add to that file with -rewrite, but neither
// rename what it lists nor change what that holds.
func Check(t *testing.T, messages ...any) {
	f := &filler{t: t, structs: map[string]bool{}}
	var kinds []string
	for _, msg := range messages {
		sent := f.filled(msg)
		data, err := mesh.Encode(sent)
		require.NoError(t, err)
		got := reflect.New(reflect.TypeOf(msg))
		require.NoError(t, mesh.Decode(data, got.Interface()))
		require.Equal(t, sent, got.Elem().Interface())
		kinds = append(kinds, fmt.Sprintf("%T", msg))
	}
	lists := map[string][]string{"kinds": kinds, "fields": slices.Collect(maps.Keys(f.structs))}
	datadriven.RunTest(t, "testdata/messages", func(_ *testing.T, d *datadriven.TestData) string {
		return strings.Join(slices.Sorted(slices.Values(lists[d.Cmd])), "\n")
	})
}
