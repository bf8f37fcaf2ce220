package config

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes.
type Size int64

// Binary units of [Size].
const (
	KiB Size = 1 << 10
	MiB Size = 1 << 20
	GiB Size = 1 << 30
)

var errSizeSyntax = errors.New("want a size with a unit, such as 64MiB or 1GB")

// sizeSyntax is narrower than humanize, which takes a bare number for bytes,
// reads "1,5GiB" as 15GiB and guesses the base of "512M".
var sizeSyntax = regexp.MustCompile(`^(\d+(?:\.\d+)?) *((?i)(?:[kmgtpe]i?)?b|[kmgtpe]i)$`)

// parseSize rounds down to whole bytes.
func parseSize(text string) (Size, error) {
	if text == "0" {
		return 0, nil
	}
	match := sizeSyntax.FindStringSubmatch(text)
	if match == nil {
		return 0, errSizeSyntax
	}
	// Humanize multiplies in floating point, which makes 4.1MB a byte short.
	number, ok := new(big.Rat).SetString(match[1])
	unit, err := humanize.ParseBytes("1" + match[2])
	if !ok || err != nil {
		return 0, errSizeSyntax
	}
	number.Mul(number, new(big.Rat).SetUint64(unit))
	n := new(big.Int).Quo(number.Num(), number.Denom())
	if !n.IsInt64() {
		return 0, errors.New("want a size below 8EiB")
	}
	return Size(n.Int64()), nil
}

// String returns s in the largest unit that loses nothing, so that it can be
// read back.
func (s Size) String() string {
	if s == 0 {
		return "0"
	}
	units := []struct {
		name string
		size Size
	}{
		{"TiB", 1 << 40}, {"TB", 1e12}, {"GiB", GiB}, {"GB", 1e9},
		{"MiB", MiB}, {"MB", 1e6}, {"KiB", KiB}, {"kB", 1e3},
	}
	for _, unit := range units {
		if s%unit.size == 0 {
			return strconv.FormatInt(int64(s/unit.size), 10) + unit.name
		}
	}
	return strconv.FormatInt(int64(s), 10) + "B"
}
