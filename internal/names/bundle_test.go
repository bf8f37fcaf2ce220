package names_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/names"
)

func TestRangesAreCutAsPulsarCutsThem(t *testing.T) {
	for n, want := range map[int]string{
		1: "[0x00000000_0xffffffff]",
		3: "[0x00000000_0x55555555 0x55555555_0xaaaaaaaa 0xaaaaaaaa_0xffffffff]",
		4: "[0x00000000_0x40000000 0x40000000_0x80000000 0x80000000_0xc0000000 0xc0000000_0xffffffff]",
	} {
		require.Equal(t, want, fmt.Sprint(names.Ranges(n)))
	}
}

func TestEveryHashIsInExactlyOneRange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ranges := names.Ranges(rapid.IntRange(1, names.MaxBundles).Draw(t, "bundles"))
		some := rapid.SampledFrom(ranges).Draw(t, "range")

		for _, hash := range []uint32{0, some.Lo, some.Hi - 1, some.Hi, math.MaxUint32, rapid.Uint32().Draw(t, "hash")} {
			holders := 0
			for _, r := range ranges {
				if r.Contains(hash) {
					holders++
				}
			}
			require.Equal(t, 1, holders, "hash %#x", hash)
		}
	})
}
