package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSizes(t *testing.T) {
	for _, tt := range []struct {
		text    string
		size    Size
		printed string
	}{
		{"0", 0, "0"},
		{"1025B", 1025, "1025B"},
		{"64MiB", 64 * MiB, "64MiB"},
		{"64mib", 64 * MiB, "64MiB"},
		{"64Mi", 64 * MiB, "64MiB"},
		{"010MiB", 10 * MiB, "10MiB"},
		{"1KB", 1000, "1kB"},
		{"1.5 GiB", 1536 * MiB, "1536MiB"},
		{"4.1MB", 4_100_000, "4100kB"},
		{"1TB", 1e12, "1TB"},
		{"9007199254740993B", 1<<53 + 1, "9007199254740993B"},
	} {
		size, err := parseSize(tt.text)
		require.NoError(t, err, tt.text)
		require.Equal(t, tt.size, size, tt.text)
		require.Equal(t, tt.printed, size.String())
	}
}

func TestBadSizes(t *testing.T) {
	for _, text := range []string{"", "512", "512M", "MiB", "-1MiB", "1,5GiB", "1e3B", "1 bit"} {
		_, err := parseSize(text)
		require.ErrorContains(t, err, "want a size with a unit", text)
	}
	for _, text := range []string{"8EiB", "16EiB", "99999999999999999999B"} {
		_, err := parseSize(text)
		require.ErrorContains(t, err, "want a size below 8EiB", text)
	}
}

// FuzzParseSize checks that an accepted size is not negative and survives printing.
func FuzzParseSize(f *testing.F) {
	for _, text := range []string{"0", "64MiB", "1.5 gb", "7.9EiB", "9223372036854775807B"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		size, err := parseSize(text)
		if err != nil {
			require.ErrorContains(t, err, "want a size")
			return
		}
		require.GreaterOrEqual(t, size, Size(0))
		again, err := parseSize(size.String())
		require.NoError(t, err)
		require.Equal(t, size, again)
	})
}
