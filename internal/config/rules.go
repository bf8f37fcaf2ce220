package config

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/geminga-mq/geminga/internal/names"
)

var hostNameSyntax = regexp.MustCompile(`^\w[-.\w]{0,252}$`)

func check(ok bool, key string, value any, reason string) error {
	if ok {
		return nil
	}
	return &ValueError{key, value, reason}
}

func optional(rule func(key, value string) error, key, value string) error {
	if value == "" {
		return nil
	}
	return rule(key, value)
}

func atLeast[T cmp.Ordered](key string, value, low T) error {
	return check(value >= low, key, value, fmt.Sprintf("want at least %v", low))
}

func between[T cmp.Ordered](key string, value, low, high T) error {
	return check(low <= value && value <= high, key, value, fmt.Sprintf("want %v to %v", low, high))
}

func oneOf(key, value string, words []string) error {
	return check(slices.Contains(words, value), key, value, "want one of "+strings.Join(words, ", "))
}

func port(key string, value int) error {
	return check(0 <= value && value <= math.MaxUint16, key, value, "want a port from 1 to 65535, or 0 for any free one")
}

// label holds a name to the rule for tenants, since both appear in URL paths.
func label(key, value string) error {
	return check(names.CheckTenant(value) == nil, key, value,
		fmt.Sprintf("want 1 to %d ASCII letters, digits or any of - _ = : . and more than dots", names.MaxSegment))
}

func host(key, value string) error {
	_, err := netip.ParseAddr(value)
	return check(err == nil || hostNameSyntax.MatchString(value), key, value,
		"want a host name or IP address, without scheme, port or brackets")
}

func dialableHost(key, value string) error {
	if addr, err := netip.ParseAddr(value); err == nil && addr.IsUnspecified() {
		return &ValueError{key, value, "want an address that others can dial"}
	}
	return host(key, value)
}
