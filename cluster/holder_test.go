package cluster

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

// A heldNode owns theBundle, whose frames land when the test says so.
type heldNode struct {
	*Member
	t      *testing.T
	tenure *tenure
}

func withOwner(t *testing.T, test func(*testing.T, heldNode)) {
	log := slog.New(slog.DiscardHandler)
	store, err := persistence.Open(persistence.Options{FS: vfs.NewMem(), Dir: "data", Node: "a", EngineMemory: 4 << 20, Log: log})
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		system := kit.NewSystem(log)
		defer system.Close()
		k := &keeper{bundle: theBundle}
		k.shared.tenure = &tenure{frames: make(chan struct{}, 1)}
		k.shared.tenure.alive, k.shared.tenure.end = context.WithCancel(t.Context())
		test(t, heldNode{&Member{cfg: Config{System: system, Store: store}, keepers: map[uint32]*keeper{theBundle.Number: k}}, t, k.shared.tenure})
	})
	require.NoError(t, store.Close(), "an image is still open")
}

func (o heldNode) hold() (kit.PID, error) {
	pid := o.cfg.System.Spawn(holderSpec(holder{member: o.Member})).PID()
	answer, err := kit.Ask[held](o.t.Context(), o.cfg.System, pid, hold{})
	if err == nil {
		require.Equal(o.t, []names.Bundle{theBundle}, answer.Bundles)
	}
	return pid, err
}

func (o heldNode) release(pid kit.PID) <-chan error {
	outcome := make(chan error, 1)
	go func() {
		_, err := kit.Ask[kit.Done](o.t.Context(), o.cfg.System, pid, release{[]names.Bundle{theBundle}})
		outcome <- err
	}()
	synctest.Wait()
	return outcome
}

func (o heldNode) land() {
	q, ok := o.tenure.next()
	require.True(o.t, ok)
	go q.done(nil)
	synctest.Wait()
}

func (o heldNode) write() (confirmed *atomic.Bool) {
	confirmed = new(atomic.Bool)
	gated{o.tenure, &o.gate}.Append(nil, func(error) { confirmed.Store(true) })
	o.land()
	return confirmed
}

func TestAHoldKeepsWritesUnconfirmedUntilItsRelease(t *testing.T) {
	withOwner(t, func(t *testing.T, o heldNode) {
		require.True(t, o.write().Load())
		pid, err := o.hold()
		require.NoError(t, err)
		confirmed := o.write()
		_, err = o.hold()
		require.ErrorContains(t, err, "another backup")
		require.False(t, confirmed.Load())

		outcome := o.release(pid)
		require.True(t, confirmed.Load())
		require.Empty(t, outcome, "the log has yet to show that the node is the owner")
		o.land()
		require.NoError(t, <-outcome)
	})
}

func TestAHoldExpiresAndVoidsItsCut(t *testing.T) {
	withOwner(t, func(t *testing.T, o heldNode) {
		pid, err := o.hold()
		require.NoError(t, err)
		confirmed := o.write()
		time.Sleep(maxHold)
		synctest.Wait()
		require.True(t, confirmed.Load())
		require.ErrorIs(t, <-o.release(pid), fault.Unavailable)
	})
}

func TestADeposedOwnerVoidsACut(t *testing.T) {
	withOwner(t, func(t *testing.T, o heldNode) {
		pid, err := o.hold()
		require.NoError(t, err)
		outcome := o.release(pid)
		o.tenure.end()
		require.ErrorContains(t, <-outcome, "changed owners")
	})
}

func TestACutNeedsEachBundleInUseFromOneNode(t *testing.T) {
	seed := catalog.Seed{Bundles: 3}
	b := viewAfter(t, seed).BundlesIn(1)
	view := viewAfter(t, seed, catalog.RecordLog{Log: catalog.Log{Bundle: b[0]}}, catalog.RecordLog{Log: catalog.Log{Bundle: b[1]}})
	sharing := func(first, second []names.Bundle) []share {
		return []share{{bundles: slices.Clone(first)}, {bundles: slices.Clone(second)}}
	}

	shares := sharing(b[:1], []names.Bundle{b[1], theBundle})
	require.NoError(t, apportion(view, shares))
	require.Equal(t, sharing(b[:1], b[1:2]), shares, "a bundle that is gone is left out")
	require.Error(t, apportion(view, sharing(b[:1], nil)))
	require.Error(t, apportion(view, sharing(b[:2], b[1:2])))
}
