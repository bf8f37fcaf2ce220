package policy

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/geminga-mq/geminga/internal/fault"
)

// maxValue is the longest value of a policy, in bytes of JSON.
const maxValue = 64 << 10

// A Scope is what a policy can be set on. A narrower one overrides a wider.
type Scope int

// The scopes, from the widest.
const (
	OnNamespace Scope = iota
	OnTopic
	OnSubscription
)

// A Route is how a policy is reached in one scope. The zero Route is none.
type Route struct {
	// Path follows the REST path of the namespace, the topic or the subscription.
	Path string
	// Command follows set-, get- and remove-.
	Command string
}

// A Row describes one policy.
type Row struct {
	// Name is the policy's key in the catalog and in YAML.
	Name string
	// Help completes "Set ...".
	Help                           string
	Namespace, Topic, Subscription Route
	// Flags make a value from a command line or from YAML.
	Flags []Flag
	// Field is its key in Pulsar's document of all a namespace's policies. With
	// PerCluster, the value there is under the cluster's name.
	Field      string
	PerCluster bool
	// Variant tells apart rows that share their routes, commands and Field.
	Variant string
	// Unset is the JSON that Pulsar gives for a namespace that has no value, if any.
	Unset string
	// UnsetRemoves says that setting that value removes the policy.
	UnsetRemoves bool
	// Idle says that a change may concern topics whose actors are not running.
	Idle bool
	// Superuser keeps a tenant's admins from changing it, as it protects others from them.
	Superuser bool
	// NoEffect marks a policy that is stored only so that scripts run.
	NoEffect bool

	fallback any
	decode   func([]byte) (any, error)
}

// A Policy is a Row whose values are of type T.
type Policy[T any] struct{ *Row }

var table = map[string]*Row{}

// define adds a row to the table. fallback holds where nothing is set, and check,
// which may be nil, refuses bad values.
func define[T any](row Row, fallback T, check func(T) error) Policy[T] {
	row.fallback = fallback
	row.decode = func(data []byte) (any, error) {
		var value T
		decoder := json.NewDecoder(bytes.NewReader(data))
		if !row.NoEffect {
			// A misspelt field of a retention would read as "keep nothing".
			decoder.DisallowUnknownFields()
		}
		if err := decoder.Decode(&value); err != nil {
			return nil, invalid("%s: %v; send JSON of the form %s", row.Name, err, Encode(fallback))
		}
		if check == nil {
			return value, nil
		}
		return value, check(value)
	}
	if table[row.Name] != nil {
		panic("two policies are named " + row.Name)
	}
	table[row.Name] = &row
	return Policy[T]{&row}
}

// Rows returns the table, in the order of names.
func Rows() []*Row {
	var rows []*Row
	for _, name := range slices.Sorted(maps.Keys(table)) {
		rows = append(rows, table[name])
	}
	return rows
}

// Named returns a row, or nil.
func Named(name string) *Row { return table[name] }

// Route returns how the policy is reached in a scope.
func (r *Row) Route(scope Scope) Route {
	return [...]Route{r.Namespace, r.Topic, r.Subscription}[scope]
}

// Parse checks a value, and returns it in the form that is stored.
func (r *Row) Parse(data []byte) ([]byte, error) {
	switch data = bytes.TrimSpace(data); {
	case len(data) > maxValue:
		return nil, invalid("%s: the value has %d bytes; send at most %d", r.Name, len(data), maxValue)
	case !json.Valid(data) || string(data) == "null":
		return nil, invalid("%s: send JSON of the form %s; DELETE removes the policy", r.Name, Encode(r.fallback))
	}
	value, err := r.decode(data)
	if err != nil {
		return nil, err
	}
	return Encode(value), nil
}

// Lookup returns the value that a set gives the policy, if it gives one.
func (p Policy[T]) Lookup(s Set) (T, bool) {
	value, ok := s.values[p.Name].typed.(T)
	return value, ok
}

// In returns the value that holds under a set. Do not change it.
func (p Policy[T]) In(s Set) T { return p.Or(s, p.fallback.(T)) }

// Or returns the value that a set gives the policy, or else otherwise.
func (p Policy[T]) Or(s Set, otherwise T) T {
	if value, ok := p.Lookup(s); ok {
		return value
	}
	return otherwise
}

// With returns a set that is s, but for this policy's value, which is not checked.
func (p Policy[T]) With(s Set, typed T) Set {
	return Set{map[string]value{p.Name: {Encode(typed), typed}}}.Over(s)
}

// Encode returns the JSON of plain data.
func Encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // Values are plain data.
	}
	return data
}

func invalid(format string, args ...any) error { return fault.New(fault.Invalid, format, args...) }
