package backup

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/persistence"
)

// Users have files like this one, which was made from docs/storage-format.md. Never change it.
func TestFormat1Opens(t *testing.T) {
	text, err := os.ReadFile("testdata/format1.hex")
	require.NoError(t, err)
	data := unhex(t, string(text))

	summary, err := verify(t, data)
	require.NoError(t, err)
	require.Equal(t, Summary{
		Header:     Header{Cluster: "east", Taken: taken, Release: "0.1.0", Storage: 1, CatalogSize: summary.CatalogSize},
		Namespaces: 1, Topics: 1, Objects: 1, Size: int64(len(data)),
	}, summary)
	objects, err := restore(t, data, vfs.NewMem())
	require.NoError(t, err)
	require.Len(t, objects, 1)
	// This version writes the same pages and objects.
	require.Equal(t, unsealed(data)[2:], unsealed(written(t, sample(t)))[2:])
}

func TestNoPartOfABackupPassesForTheWhole(t *testing.T) {
	data := written(t, sample(t))
	for size := range data {
		_, err := verify(t, data[:size])
		require.ErrorIs(t, err, ErrUnfinished, "at %d bytes", size)
	}
	_, err := verify(t, append(data, 0))
	require.ErrorIs(t, err, ErrDamaged)
}

func TestEveryFlippedBitIsFound(t *testing.T) {
	data := written(t, sample(t))
	for bit := range 8 * len(data) {
		flipped := bytes.Clone(data)
		flipped[bit/8] ^= 1 << (bit % 8)
		switch _, err := verify(t, flipped); {
		case bit/8 < len(magic):
			require.ErrorContains(t, err, "no backup")
		case bit/8 == len(magic):
			require.ErrorContains(t, err, "knows only format 1")
		default:
			require.ErrorIs(t, err, ErrDamaged, "bit %d", bit)
		}
	}
}

func TestSoundSectionsThatAreMissingRepeatedOrSwappedAreFound(t *testing.T) {
	parts := sectionsOf(written(t, sample(t)))
	for i := 1; i < len(parts)-1; i++ {
		for _, middle := range [][][]byte{{parts[i+1]}, {parts[i], parts[i], parts[i+1]}, {parts[i+1], parts[i]}} {
			_, err := verify(t, slices.Concat(slices.Concat(parts[:i], middle, parts[i+2:])...))
			require.ErrorIs(t, err, ErrDamaged, "section %d", i)
		}
	}
}

func TestContentsAreCheckedBesidesTheirChecksums(t *testing.T) {
	s := unsealed(written(t, sample(t)))
	header, catalog, marks, rows, object := s[0], s[1], s[2], s[3], s[4]
	page := func(key string) []byte { return append([]byte{'P'}, pageOf(unhex(t, key), nil)...) }
	for want, sections := range map[string][][]byte{
		"is missing":            {header, catalog, marks, rows},
		"it has 4 bytes":        {header, catalog, marks, rows, object[:5]},
		"has no place here":     {header, catalog, marks, rows, object, object},
		"past the end":          {header, catalog, marks[:len(marks)-1]},
		"key 8000000001 is":     {header, catalog, page("80 00000001")},
		"none of a namespace's": {header, catalog, page("03 00000000 00000000 0000000000000000")},
		"storage format 7":      {bytes.Replace(header, []byte(`"storage":1`), []byte(`"storage":7`), 1), catalog},
	} {
		_, err := verify(t, sealed(t, sections...))
		require.ErrorContains(t, err, want)
	}
}

func TestAFailureOfTheSourceReachesTheReader(t *testing.T) {
	from, failure := sample(t), errors.New("the bucket is gone")
	from.Object = func(context.Context, persistence.Segment) ([]byte, error) { return nil, failure }
	var out bytes.Buffer
	require.ErrorIs(t, Write(t.Context(), &out, from), failure)

	_, err := verify(t, out.Bytes())
	require.ErrorIs(t, err, ErrUnfinished)
	require.ErrorContains(t, err, "persistent://t/n/a: "+failure.Error())
}

// FuzzBackup reads its input as it is, and as sections whose checksums are right.
func FuzzBackup(f *testing.F) {
	data := written(f, sample(f))
	s := unsealed(data)
	f.Add(data, s[0], s[1], s[3], s[4])
	f.Add([]byte(magic), s[0], s[1], s[2], []byte{})
	f.Fuzz(func(t *testing.T, raw, a, b, c, d []byte) {
		for _, data := range [][]byte{raw, sealed(t, a, b, c, d)} {
			if summary, err := verify(t, data); err == nil {
				require.EqualValues(t, len(data), summary.Size)
			}
		}
	})
}
