package cursors

import (
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/txn"
	"github.com/geminga-mq/geminga/persistence"
)

// minRecord is the largest record that every cluster's logs can take.
const minRecord = 10 << 20

// A measuredLog notes the size of its largest frame.
type measuredLog struct {
	persistence.Log
	largest atomic.Int64
}

func (l *measuredLog) Append(frame persistence.Frame, done func(error)) {
	l.largest.Store(max(l.largest.Load(), int64(len(frame))))
	l.Log.Append(frame, done)
}

// A log would never take a larger record, and the commit is repeated until it is stored.
func TestTheCommitOfManyPendingAcksFitsTheRecordsOfALog(t *testing.T) {
	quiet := slog.New(slog.DiscardHandler)
	store, err := persistence.Open(persistence.Options{FS: vfs.NewMem(), Dir: "data", Node: "a", EngineMemory: 64 << 20, Log: quiet})
	require.NoError(t, err)
	defer store.Close()
	local := persistence.NewLocalLog(store)
	defer local.Close()
	n, log := &node{system: kit.NewSystem(quiet), inbox: make(inbox, 16)}, &measuredLog{Log: local}
	journal, err := persistence.OpenJournal(t.Context(), store, log, names.Bundle{Number: 1}, n.inbox)
	require.NoError(t, err)
	defer journal.Close()
	defer n.system.Close()
	n.peer = n.system.Spawn(kit.Spec{Kind: "peer", New: func() kit.Actor { return n.inbox }}).PID()
	start := func() *Editor {
		n.cursor = n.system.Spawn(kit.Spec{Kind: "cursor", New: func() kit.Actor {
			return New(Config{Topic: n.peer, Writer: journal.Open(persistence.Stream{ID: 7})})
		}}).PID()
		return Edit(n.load(t))
	}
	e, serial := start(), uint64(0)
	record := func() {
		serial++
		for n.record(e, serial, 0); await(t, n.inbox) != (Recorded{serial}); {
			continue
		}
	}

	const entries = 84
	id, left := txn.ID{Number: 1}, slices.Repeat(entry.AckSet{1}, entry.MaxMessages/64)
	for pos := range entry.Position(entries) {
		if e.Hold(PendingAck{Txn: id, Position: pos, Left: left}); pos%(entries/2) == entries/2-1 {
			record()
		}
	}
	for _, ack := range e.Release(id) {
		e.Ack(ack.Position, ack.Left)
	}
	record()

	require.Less(t, log.largest.Load(), int64(minRecord))
	require.True(t, slices.Equal(e.snapshot().encode(), start().snapshot().encode()))
}
