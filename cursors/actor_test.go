package cursors

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/test/powercut"
)

func TestTopicHearsOfEachNewFloorOnce(t *testing.T) {
	for name, durable := range map[string]bool{"durable": true, "not durable": false} {
		t.Run(name, func(t *testing.T) {
			n := startNode(t, vfs.NewMem(), durable)
			e := Edit(n.load(t))
			n.record(e, 1, 0)
			e.Ack(11, nil)
			n.record(e, 2, 0)
			e.Ack(10, nil)
			n.record(e, 3, 0)
			e.Restart(12)
			n.record(e, 4, 1)

			for _, want := range []any{
				Advanced{Subscription: 7, Floor: 10}, Recorded{1},
				Recorded{2},
				Advanced{Subscription: 7, Floor: 12}, Recorded{3},
				Advanced{Subscription: 7, Seeks: 1, Floor: 12}, Recorded{4},
			} {
				require.Equal(t, want, await(t, n.inbox))
			}
		})
	}
}

func TestLoadedIsACopy(t *testing.T) {
	n := startNode(t, vfs.NewMem(), true)
	e := Edit(n.load(t))
	e.Ack(12, nil)
	e.Ack(13, entry.AckSet{1})
	e.Redeliver(14)
	require.Equal(t, NewProgress(10).snapshot().encode(), n.load(t).snapshot().encode())
}

func TestRecordedChangesSurviveCrashes(t *testing.T) {
	// Enough for a snapshot, and a tail of events after it.
	const changes = 1000
	fs := powercut.New()
	n := startNode(t, fs, true)
	e := Edit(n.load(t))
	for serial := range uint64(changes) {
		pos := entry.Position(10 + 3*serial)
		e.Ack(pos, nil)
		e.Ack(pos+1, entry.AckSet{serial + 1})
		e.Redeliver(pos + 2)
		n.record(e, serial+1, 0)
	}
	for await(t, n.inbox) != (Recorded{changes}) {
		continue
	}
	synced := fs.CrashClone(vfs.CrashCloneCfg{})
	want := e.snapshot().encode()

	n.crashCursor(t)
	require.Equal(t, want, n.load(t).snapshot().encode(), "after a crash of the actor")
	n.stop()
	require.Equal(t, want, startNode(t, synced, true).load(t).snapshot().encode(), "after a loss of power")
}
