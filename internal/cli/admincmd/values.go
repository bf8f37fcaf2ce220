package admincmd

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A kind says how a flag's text becomes a value that JSON can carry.
type kind struct {
	name  string // for help
	parse func(string) (any, error)
	words []string // all that it takes, if those are few
}

var (
	text = kind{name: "TEXT", parse: func(s string) (any, error) { return s, nil }}
	// toggle has pflag's name, which keeps a value out of help.
	toggle = kind{name: "bool", parse: func(s string) (any, error) {
		on, err := strconv.ParseBool(s)
		return on, orWant(err, "true or false")
	}}
	integer = kind{name: "N", parse: func(s string) (any, error) {
		n, err := strconv.ParseInt(s, 10, 64)
		return n, orWant(err, "a whole number")
	}}
	// words and pairs gather over repeated flags.
	words = kind{name: "A,B", parse: func(s string) (any, error) {
		return append([]string{}, strings.FieldsFunc(s, func(r rune) bool { return r == ',' })...), nil
	}}
	pairs = kind{name: "KEY=VALUE", parse: parsePairs}
)

func orWant(err error, what string) error {
	if err != nil {
		return errors.New("want " + what)
	}
	return nil
}

// oneOf takes one of a few words, in any case.
func oneOf(allowed ...string) kind {
	return kind{name: strings.Join(allowed, "|"), words: allowed, parse: func(s string) (any, error) {
		if i := slices.IndexFunc(allowed, func(word string) bool { return strings.EqualFold(word, s) }); i >= 0 {
			return allowed[i], nil
		}
		return nil, errors.New("want one of " + strings.Join(allowed, ", "))
	}}
}

// parsePairs takes a comma for a part of a value unless a key follows it.
func parsePairs(s string) (any, error) {
	all, last := map[string]string{}, ""
	for part := range strings.SplitSeq(s, ",") {
		switch key, value, isPair := strings.Cut(part, "="); {
		case isPair && key != "":
			all[key], last = value, key
		case last != "":
			all[last] += "," + part
		default:
			return nil, errors.New("want KEY=VALUE")
		}
	}
	return all, nil
}

var (
	agePattern = regexp.MustCompile(`^(\d{1,10})([smhdwy]?)$`)
	ageUnits   = map[string]int64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 24 * 3600, "w": 7 * 24 * 3600, "y": 365 * 24 * 3600}
)

// age is a time in whole seconds, which a number alone counts.
var age = kind{name: "AGE", parse: func(s string) (any, error) {
	if parts := agePattern.FindStringSubmatch(strings.ToLower(s)); parts != nil {
		n, err := strconv.ParseInt(parts[1], 10, 64)
		return n * ageUnits[parts[2]], err
	}
	if d, err := time.ParseDuration(s); err == nil && d >= 0 && d%time.Second == 0 {
		return int64(d / time.Second), nil
	}
	return nil, errors.New("want whole seconds, such as 30s, 10m, 3h, 2d or 1w")
}}

// A value is a flag's, for pflag.
type value struct {
	kind   kind
	typed  string
	parsed any // nil if the flag is neither given nor has a default
	given  bool
}

func newValue(f flag) *value {
	v := &value{kind: f.kind, typed: f.value}
	if f.value != "" {
		var err error
		if v.parsed, err = f.kind.parse(f.value); err != nil {
			panic(fmt.Sprintf("the default of --%s: %v", f.name(), err))
		}
	}
	return v
}

func (v *value) String() string { return v.typed }
func (v *value) Type() string   { return v.kind.name }

func (v *value) Set(s string) error {
	parsed, err := v.kind.parse(s)
	if err != nil {
		return err
	}
	if v.given {
		switch before := v.parsed.(type) {
		case []string:
			parsed = slices.Concat(before, parsed.([]string))
		case map[string]string:
			maps.Copy(before, parsed.(map[string]string))
			parsed = before
		}
	}
	v.typed, v.parsed, v.given = s, parsed, true
	return nil
}
