package lockstep

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"reflect"
	"slices"
)

// All stands for a map that is ranged over, and for maps.All.
func All[M ~map[K]V, K comparable, V any](m M) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, k := range shuffledKeys(m) {
			if v, still := m[k]; still && !yield(k, v) {
				return
			}
		}
	}
}

// Keys stands for maps.Keys.
func Keys[M ~map[K]V, K comparable, V any](m M) iter.Seq[K] {
	return func(yield func(K) bool) { All(m)(func(k K, _ V) bool { return yield(k) }) }
}

// Values stands for maps.Values.
func Values[M ~map[K]V, K comparable, V any](m M) iter.Seq[V] {
	return func(yield func(V) bool) { All(m)(func(_ K, v V) bool { return yield(v) }) }
}

// Known numbers the pointers in a key that goes into a map. Their addresses would
// sort differently in each run.
func Known[K any](key K) K {
	if run != nil {
		spell(nil, reflect.ValueOf(key), true)
	}
	return key
}

func shuffledKeys[M ~map[K]V, K comparable, V any](m M) []K {
	keys := make([]K, 0, len(m))
	for k := range m {
		keys = append(keys, k)
	}
	if len(keys) < 2 || run == nil {
		return keys
	}
	var a, b []byte
	slices.SortFunc(keys, func(x, y K) int {
		a, b = spell(a[:0], reflect.ValueOf(x), false), spell(b[:0], reflect.ValueOf(y), false)
		return bytes.Compare(a, b)
	})
	run.rng.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	return keys
}

// spell appends bytes that tell v from the other keys of its map.
func spell(buf []byte, v reflect.Value, learn bool) []byte {
	switch kind := v.Kind(); {
	case !v.IsValid() || v.IsZero():
		return append(buf, 0)
	case kind == reflect.Bool:
		return append(buf, 1)
	case v.CanInt():
		return binary.AppendVarint(buf, v.Int())
	case v.CanUint():
		return binary.AppendUvarint(buf, v.Uint())
	case kind == reflect.String:
		return append(binary.AppendUvarint(buf, uint64(v.Len())), v.String()...)
	case kind == reflect.Interface:
		return spell(append(buf, v.Elem().Type().String()...), v.Elem(), learn)
	case kind == reflect.Struct:
		buf = append(buf, 1)
		for i := range v.NumField() {
			buf = spell(buf, v.Field(i), learn)
		}
		return buf
	case kind == reflect.Array:
		buf = append(buf, 1)
		for i := range v.Len() {
			buf = spell(buf, v.Index(i), learn)
		}
		return buf
	case kind == reflect.Pointer || kind == reflect.Chan:
		if learn && run.pointers[v.UnsafePointer()] == 0 {
			run.pointers[v.UnsafePointer()] = uint64(len(run.pointers) + 1)
		}
		if number := run.pointers[v.UnsafePointer()]; number != 0 {
			return binary.AppendUvarint(buf, number)
		}
	}
	panic(fmt.Sprintf("lockstep knows no order for a map's key of type %s; store it with m[key] = value", v.Type()))
}
