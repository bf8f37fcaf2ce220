package persistence

import (
	"bytes"
	"context"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAWriteWhoseAnswerIsLostIsStoredOnce(t *testing.T) {
	for name, first := range map[string]func(store func() error) error{
		"never stored": func(func() error) error { return errTimeout },
		"stored":       func(store func() error) error { _ = store(); return errTimeout },
		"stored, and refused as a resend": func(store func() error) error {
			_ = store()
			return store()
		},
	} {
		t.Run(name, func(t *testing.T) {
			chain, attempts := &memChain{}, 0
			r := emptyReplica(t, hookedChain{chain, func(store func() error) error {
				if attempts++; attempts == 1 {
					return first(store)
				}
				return store()
			}})
			require.NoError(t, r.Write(t.Context(), put(0, "a")))
			require.Len(t, chain.records, 1)
			require.Len(t, contents(t, r.store, bundle), 1)
		})
	}
}

func TestAnOvertakenWriterAppliesItsRivalsRecord(t *testing.T) {
	chain := &memChain{}
	a, b := emptyReplica(t, chain), emptyReplica(t, chain)
	// The same content must not pass for the same record.
	require.NoError(t, b.Write(t.Context(), Record{Claim: "x"}))
	require.ErrorIs(t, a.Write(t.Context(), Record{Claim: "x"}), ErrOvertaken)
	require.Equal(t, b.Mark(), a.Mark())
	require.Len(t, chain.records, 1)
}

func TestAWriteThatIsNeverAnsweredAppliesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r := emptyReplica(t, hookedChain{&memChain{}, func(func() error) error { cancel(); return errTimeout }})
	require.ErrorIs(t, r.Write(ctx, put(0, "a")), errTimeout)
	require.Zero(t, r.Mark().Sequence)
	require.Empty(t, contents(t, r.store, bundle))
}

func TestADamagedLogBreaksACopyAndChangesNothing(t *testing.T) {
	flip := func(at func(size int) int) func(*memChain) {
		return func(c *memChain) {
			c.records[1] = bytes.Clone(c.records[1])
			c.records[1][at(len(c.records[1]))] ^= 1
		}
	}
	for name, damage := range map[string]func(*memChain){
		"gap":            func(c *memChain) { c.trimmed = 2 },
		"unknown format": flip(func(int) int { return 0 }),
		"header":         flip(func(int) int { return recordPrefix + 1 }),
		"frame":          flip(func(size int) int { return size - 1 }),
		"cut short":      func(c *memChain) { c.records[1] = c.records[1][:recordPrefix+1] },
		"another chain":  func(c *memChain) { c.records[1] = put(1, "b").encode(5, 6) },
		"stored twice":   func(c *memChain) { c.records[1] = c.records[0] },
	} {
		t.Run(name, func(t *testing.T) {
			chain := &memChain{}
			owner, keeper := emptyReplica(t, chain), emptyReplica(t, chain)
			for n := range uint64(3) {
				require.NoError(t, owner.Write(t.Context(), put(n, "a")))
			}
			require.NoError(t, keeper.Offer(1, chain.records[0]))
			before := keeper.Mark()
			damage(chain)

			_, err := keeper.Next(t.Context(), true)
			require.ErrorIs(t, err, ErrBroken)
			require.ErrorIs(t, keeper.Write(t.Context(), Record{Claim: "k"}), ErrBroken)
			stored, _, err := keeper.store.Copy(bundle)
			require.NoError(t, err)
			require.Equal(t, before, stored)
			require.Len(t, contents(t, keeper.store, bundle), 1)
		})
	}
}

func TestMarksFollowClaimsHeirsAndKeepers(t *testing.T) {
	r, keepers := emptyReplica(t, &memChain{}), []Keeper{{Node: "a", Ready: true}, {Node: "b", Since: 2}}
	for i, step := range []struct {
		record Record
		want   Mark
	}{
		{Record{Claim: "a", Catalog: 7}, Mark{Epoch: 1, Owner: "a", Catalog: 7}},
		{Record{Keepers: keepers, Catalog: 6}, Mark{Epoch: 1, Owner: "a", Keepers: keepers, Catalog: 7}},
		{Record{Heir: "b"}, Mark{Epoch: 1, Heir: "b", Keepers: keepers, Catalog: 7}},
		{Record{Claim: "b", Catalog: 8}, Mark{Epoch: 4, Owner: "b", Keepers: keepers, Catalog: 8}},
	} {
		require.NoError(t, r.Write(t.Context(), step.record))
		step.want.Bundle, step.want.Sequence, step.want.last = bundle, uint64(i+1), r.Mark().last
		require.Equal(t, step.want, r.Mark())
	}
}

func TestASealLeavesTheChildrenAndEndsTheLog(t *testing.T) {
	chain, children := &memChain{}, halves(bundle)
	r := emptyReplica(t, chain)
	for _, record := range []Record{
		{Claim: "a", Keepers: []Keeper{{Node: "a", Since: 9, Ready: true}}, Catalog: 4},
		{Frame: setting(markKey(bundle), mark{bundle: bundle, ledgers: 12}.encode())},
		{Seal: children},
	} {
		require.NoError(t, r.Write(t.Context(), record))
	}
	require.ErrorIs(t, r.Write(t.Context(), put(0, "late")), ErrOvertaken)
	require.NoError(t, r.Offer(4, put(0, "late").encode(1, r.Mark().last)))
	require.Empty(t, contents(t, r.store, bundle))

	whole, _, err := r.store.Copies()
	require.NoError(t, err)
	require.Len(t, whole, 2)
	for i, child := range children {
		require.Equal(t, Mark{Bundle: child, Heir: "a", Keepers: []Keeper{{Node: "a", Ready: true}}, Catalog: 4}, whole[i])
		counter, stored, err := r.store.readMark(child)
		require.NoError(t, err)
		require.True(t, stored)
		require.EqualValues(t, 12, counter.ledgers)
	}
}
