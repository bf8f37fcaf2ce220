package persistence

import (
	"context"
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/names"
)

var errTimeout = errors.New("timeout")

// A memChain is a Chain that never fails.
type memChain struct {
	records [][]byte
	trimmed uint64 // the last sequence that is gone
}

func (c *memChain) end() uint64 { return uint64(len(c.records)) }

func (c *memChain) Append(_ context.Context, after uint64, data []byte) error {
	if after != c.end() {
		return ErrRefused
	}
	c.records = append(c.records, data)
	return nil
}

func (c *memChain) Get(_ context.Context, sequence uint64) ([]byte, error) {
	if sequence <= c.trimmed || sequence > c.end() {
		return nil, ErrNoRecord
	}
	return c.records[sequence-1], nil
}

func (c *memChain) First(context.Context) (uint64, error) { return c.trimmed + 1, nil }

// A hookedChain leaves each Append to the test.
type hookedChain struct {
	*memChain
	onAppend func(store func() error) error
}

func (c hookedChain) Append(ctx context.Context, after uint64, data []byte) error {
	return c.onAppend(func() error { return c.memChain.Append(ctx, after, data) })
}

func halves(b names.Bundle) []names.Bundle {
	middle := b.Range.Middle()
	return []names.Bundle{
		{Number: 2 * b.Number, Namespace: b.Namespace, Range: names.Range{Lo: b.Range.Lo, Hi: middle}},
		{Number: 2*b.Number + 1, Namespace: b.Namespace, Range: names.Range{Lo: middle, Hi: b.Range.Hi}},
	}
}

func setting(k key, value []byte) Frame {
	var b builder
	b.reset()
	b.set(k, value)
	return b.seal()
}

// put is a record that sets the nth key of the test's topic.
func put(n uint64, value string) Record {
	return Record{Frame: setting(stream.eventKey(n), []byte(value))}
}

func openStore(t *testing.T) *Store {
	store, err := Open(options(vfs.NewMem()))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func emptyReplica(t *testing.T, chain Chain) *Replica {
	store, first := openStore(t), Mark{Bundle: bundle}
	require.NoError(t, store.Adopt(first))
	return store.Replica(first, chain)
}

// contents returns a bundle's keys, less its counter of ledgers.
func contents(t *testing.T, store *Store, b names.Bundle) map[string]string {
	all := map[string]string{}
	for s := spaceDue; s < spaceEnd; s++ {
		lo, hi := bundleSpan(s, b)
		require.NoError(t, store.scan(lo, hi, func(k, value []byte) error {
			all[string(k)] = string(value)
			return nil
		}))
	}
	return all
}

// copyBundle runs between after each page.
func copyBundle(t *testing.T, from, to *Store, b names.Bundle, between func()) Mark {
	snapshot := from.Snapshot(b)
	defer snapshot.Close()
	require.NoError(t, to.BeginCopy(b))
	for {
		stored, page, more, err := snapshot.NextPage()
		require.NoError(t, err)
		require.NoError(t, to.AddPage(page))
		if between(); !more {
			m, err := MarkOf(stored)
			require.NoError(t, err)
			require.NoError(t, to.Adopt(m))
			return m
		}
	}
}
