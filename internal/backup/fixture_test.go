package backup

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

var taken = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func unhex(t testing.TB, text string) []byte {
	data, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	require.NoError(t, err)
	return data
}

// pageOf takes keys and values in turn.
func pageOf(fields ...[]byte) (page persistence.Page) {
	for _, field := range fields {
		page = append(binary.BigEndian.AppendUint32(page, uint32(len(field))), field...)
	}
	return page
}

// sample has one bundle, and in it a live topic and a deleted one, each with a segment.
func sample(t testing.TB) Source {
	view, err := catalog.Decode(records.Encode(&records.CatalogChange{
		Tenants:    []*records.Tenant{{Name: "t"}},
		Namespaces: []*records.Namespace{{Name: "t/n", Id: 1, Bundles: []*records.Bundle{{Number: 1, Hi: 1<<32 - 1}}}},
		Topics:     []*records.Topic{{Name: "persistent://t/n/a", Incarnation: 1}},
		Counters:   &records.Counters{Namespace: 1, Bundle: 1, Topic: 2}, Version: 4,
	}))
	require.NoError(t, err)
	const live, deleted, position = "00000001 00000005 0000000000000001", "00000001 00000005 0000000000000002", " 0000000000000000 "
	object := unhex(t, "474d5347 01"+live+position+position)
	object = binary.BigEndian.AppendUint32(object, crc32.Checksum(object, castagnoli))
	row := append(binary.BigEndian.AppendUint64(make([]byte, 16), uint64(len(object))), object[len(object)-4:]...)
	pages := []persistence.Page{
		pageOf(unhex(t, "01 00000001 00000000"), unhex(t, "00000001 ffffffff 0000000000000003")),
		pageOf(unhex(t, "07"+live+position), row, unhex(t, "07"+deleted+position), row),
	}
	return Source{
		Cluster: "east", Taken: taken, Catalog: view, Pages: paging(pages...),
		Object: func(context.Context, persistence.Segment) ([]byte, error) { return object, nil },
	}
}

func paging(pages ...persistence.Page) func(context.Context, func(persistence.Page) error) error {
	return func(_ context.Context, visit func(persistence.Page) error) error {
		for _, page := range pages {
			if err := visit(page); err != nil {
				return err
			}
		}
		return nil
	}
}

func written(t testing.TB, from Source) []byte {
	var out bytes.Buffer
	require.NoError(t, Write(t.Context(), &out, from))
	return out.Bytes()
}

func verify(t testing.TB, data []byte) (Summary, error) {
	r, err := Open(bytes.NewReader(data))
	if err != nil {
		return Summary{}, err
	}
	return r.Verify(t.Context())
}

// sectionsOf cuts a sound backup into its start and its sections.
func sectionsOf(data []byte) (parts [][]byte) {
	for size := len(magic) + 1; ; size = headSize + int(binary.BigEndian.Uint32(data[1:])) {
		if parts, data = append(parts, data[:size]), data[size:]; len(data) == 0 {
			return parts
		}
	}
}

// sealed makes a backup whose checksums are right of sections, each a kind and a body.
func sealed(t testing.TB, sections ...[]byte) []byte {
	var out bytes.Buffer
	e, err := newEncoder(&out)
	require.NoError(t, err)
	for _, s := range sections {
		if len(s) > 0 {
			require.NoError(t, e.section(kind(s[0]), s[1:]))
		}
	}
	require.NoError(t, e.end())
	return out.Bytes()
}

// unsealed undoes sealed.
func unsealed(data []byte) (sections [][]byte) {
	parts := sectionsOf(data)
	for _, part := range parts[1 : len(parts)-1] {
		sections = append(sections, append([]byte{part[0]}, part[headSize:]...))
	}
	return sections
}

func directory(fs vfs.FS) persistence.Options {
	return persistence.Options{FS: fs, Dir: "/data", EngineMemory: 4 << 20, Log: slog.New(slog.DiscardHandler)}
}

// restore returns the names of the objects that it has been given.
func restore(t testing.TB, data []byte, fs vfs.FS) (objects []string, err error) {
	r, err := Open(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	put := func(_ context.Context, s persistence.Segment, object []byte) error {
		objects = append(objects, s.Name())
		return s.Verify(object)
	}
	_, err = r.Restore(t.Context(), Target{
		Directory: directory(fs), Now: taken, Archive: func(context.Context, *persistence.Store) (PutObject, error) { return put, nil },
	})
	return objects, err
}
