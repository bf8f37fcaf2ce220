package policy

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// A Flag is one part of a policy's value, as a person writes it.
type Flag struct {
	// Name and Short, a letter or empty, are pulsar-admin's.
	Name, Short string
	Help        string
	// Default holds if no flag of the same Field is given. Without one, such a
	// flag must be given, unless Optional.
	Default  string
	Optional bool
	// Switch says that the flag alone means "true".
	Switch bool
	// Field is the part's key in JSON, and Key in YAML. Both are empty if the
	// flag is the whole value. YAML reaches only a Field's first flag, if that has a Key.
	Field, Key string

	syntax syntax
}

// A syntax reads a flag's text as a JSON value.
type syntax struct {
	parse    func(string) (any, error)
	hasUnits bool
}

var (
	text  = syntax{parse: func(s string) (any, error) { return s, nil }}
	words = syntax{parse: func(s string) (any, error) {
		return strings.FieldsFunc(s, func(r rune) bool { return r == ',' || r == ' ' }), nil
	}}
	truth  = yesOrNo(true)
	number = syntax{parse: func(s string) (any, error) {
		n, err := strconv.ParseInt(s, 10, 64)
		if err != nil {
			return nil, errors.New("want a whole number")
		}
		return n, nil
	}}
	fraction = syntax{parse: func(s string) (any, error) {
		n, err := strconv.ParseFloat(s, 64)
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return nil, errors.New("want a number")
		}
		return n, nil
	}}
	lowerCase = syntax{parse: func(s string) (any, error) { return strings.ToLower(s), nil }}
	upperCase = syntax{parse: func(s string) (any, error) { return strings.ToUpper(s), nil }}
	seconds   = duration(time.Second, time.Second)
	inBytes   = size(1)
)

func yesOrNo(yes bool) syntax {
	return syntax{parse: func(s string) (any, error) {
		b, err := strconv.ParseBool(s)
		if err != nil {
			return nil, errors.New("want true or false")
		}
		return b == yes, nil
	}}
}

// switches returns the flags --enable and --disable.
func switches(field, key string) []Flag {
	return []Flag{
		{Name: "enable", Short: "e", Help: "turn it on", Switch: true, Field: field, Key: key, syntax: truth},
		{Name: "disable", Short: "d", Help: "turn it off", Switch: true, Field: field, Key: key, syntax: yesOrNo(false)},
	}
}

var (
	longUnits    = map[string]time.Duration{"d": 24 * time.Hour, "w": 7 * 24 * time.Hour, "y": 365 * 24 * time.Hour}
	amountOfUnit = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([a-zA-Z]*)$`)
)

// duration reads a time as a count of unit, rounded up. A number alone counts bare.
func duration(unit, bare time.Duration) syntax {
	return measure("want a time such as 90s, 10m, 3h or 7d", float64(unit), func(s string) (float64, bool) {
		if m := amountOfUnit.FindStringSubmatch(s); m != nil && (m[2] == "" || longUnits[m[2]] != 0) {
			n, err := strconv.ParseFloat(m[1], 64)
			if m[2] == "" {
				return n * float64(bare), err == nil
			}
			return n * float64(longUnits[m[2]]), err == nil
		}
		d, err := time.ParseDuration(s)
		return float64(d), err == nil && d >= 0
	})
}

// size reads a size as a count of unit, rounded up. As in pulsar-admin, a number
// alone is bytes, and 1K is 1024 of them.
func size(unit int64) syntax {
	return measure("want a size such as 512K, 10M or 2GiB", float64(unit), func(s string) (float64, bool) {
		m := amountOfUnit.FindStringSubmatch(s)
		if m != nil && len(m[2]) == 1 && !strings.EqualFold(m[2], "b") {
			s += "iB"
		}
		n, err := humanize.ParseBytes(s)
		return float64(n), m != nil && err == nil
	})
}

func measure(want string, unit float64, read func(string) (float64, bool)) syntax {
	return syntax{hasUnits: true, parse: func(s string) (any, error) {
		if s == "-1" {
			return -1, nil
		}
		amount, ok := read(s)
		if count := math.Ceil(amount / unit); ok && count < math.MaxInt64 {
			return int64(count), nil
		}
		return nil, errors.New(want)
	}}
}

// build makes a value from the texts of the flags that were given. label is what
// errors call a flag.
func (r *Row) build(given map[string]string, label func(Flag) string) ([]byte, error) {
	fields := map[string]any{}
	for _, f := range r.Flags {
		if s, ok := given[f.Name]; ok {
			if _, twice := fields[f.Field]; twice {
				return nil, invalid("give only one of %s", r.labels(f.Field, label))
			}
			value, err := f.syntax.parse(strings.TrimSpace(s))
			if err != nil {
				return nil, invalid("%s is %.40q: %v", label(f), s, err)
			}
			fields[f.Field] = value
		}
	}
	for _, f := range r.Flags {
		switch _, set := fields[f.Field]; {
		case set, f.Optional:
		case f.Default == "":
			return nil, invalid("give %s", r.labels(f.Field, label))
		default:
			fields[f.Field], _ = f.syntax.parse(f.Default) // A test reads every default.
		}
	}
	if whole, ok := fields[""]; ok {
		return r.Parse(Encode(whole))
	}
	return r.Parse(Encode(fields))
}

func (r *Row) labels(field string, label func(Flag) string) string {
	var all []string
	for _, f := range r.Flags {
		if f.Field == field {
			all = append(all, label(f))
		}
	}
	return strings.Join(slices.Compact(all), " or ")
}

// Keys lists the keys of the policy's section in YAML; none if it is a single value.
func (r *Row) Keys() (keys []string) {
	for _, f := range r.Flags {
		if f.Key != "" && !slices.Contains(keys, f.Key) {
			keys = append(keys, f.Key)
		}
	}
	return keys
}

// FromSettings makes a value from texts by their keys in YAML, where a single
// value has the empty key. There, times and sizes need units.
func (r *Row) FromSettings(settings map[string]string) ([]byte, error) {
	label := func(f Flag) string { return strings.TrimSuffix(fmt.Sprint(r.Name, ".", f.Key), ".") }
	given := map[string]string{}
	for key, s := range settings {
		i := slices.IndexFunc(r.Flags, func(f Flag) bool { return f.Key == key && (key != "" || f.Field == "") })
		if i < 0 {
			return nil, invalid("%s has no key %q", r.Name, key)
		}
		if n, err := strconv.ParseFloat(s, 64); err == nil && n > 0 && r.Flags[i].syntax.hasUnits {
			return nil, invalid("%s is %.40q: add a unit", label(r.Flags[i]), s)
		}
		given[r.Flags[i].Name] = s
	}
	return r.build(given, label)
}
