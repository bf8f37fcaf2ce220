package cursors

import (
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A node runs one cursor on a real journal. Its peer stands for both the
// dispatcher and the topic.
type node struct {
	system  *kit.System
	peer    kit.PID
	inbox   inbox
	cursors chan kit.PID // each PID that the cursor gets
	cursor  kit.PID
	stop    func()
}

func startNode(t *testing.T, fs vfs.FS, durable bool) *node {
	quiet := slog.New(slog.DiscardHandler)
	store, err := persistence.Open(persistence.Options{FS: fs, Dir: "data", Node: "test", EngineMemory: 8 << 20, Log: quiet})
	require.NoError(t, err)
	log := persistence.NewLocalLog(store)
	n := &node{system: kit.NewSystem(quiet), inbox: make(inbox, 1<<14), cursors: make(chan kit.PID, 16)}
	journal, err := persistence.OpenJournal(t.Context(), store, log, names.Bundle{Number: 1}, n.inbox)
	require.NoError(t, err)
	n.stop = sync.OnceFunc(func() {
		n.system.Close()
		journal.Close()
		log.Close()
		require.NoError(t, store.Close())
	})
	t.Cleanup(n.stop)

	n.peer = n.system.Spawn(kit.Spec{Kind: "peer", New: func() kit.Actor { return n.inbox }}).PID()
	n.system.Spawn(kit.Spec{Kind: "cursor", Topic: "orders", Up: func(pid kit.PID) { n.cursors <- pid }, New: func() kit.Actor {
		cfg := Config{Topic: n.peer, Subscription: 7, Start: 10}
		if durable {
			cfg.Writer = journal.Open(persistence.Stream{ID: 7})
		}
		return New(cfg)
	}})
	n.cursor = await(t, n.cursors)
	return n
}

func (n *node) crashCursor(t *testing.T) {
	require.True(t, n.system.Restart(n.system.Actors("orders")[0].ID))
	n.cursor = await(t, n.cursors)
}

func (n *node) load(t *testing.T) *Progress {
	n.system.Send(n.cursor, Load{ReplyTo: n.peer})
	msg := await(t, n.inbox)
	require.IsType(t, Loaded{}, msg)
	return msg.(Loaded).Progress
}

func (n *node) record(e *Editor, serial uint64, seeks Seeks) {
	change, _ := e.Take()
	n.system.Send(n.cursor, Record{ReplyTo: n.peer, Serial: serial, Seeks: seeks, Change: change})
}

// An inbox is an actor that hands its messages to the test.
type inbox chan any

func (inbox) Start(*kit.Host)   {}
func (i inbox) Receive(msg any) { i <- msg }
func (inbox) Stop()             {}
func (inbox) Post(fn func())    { fn() }

func await[T any](t *testing.T, from <-chan T) (msg T) {
	t.Helper()
	select {
	case msg = <-from:
	case <-time.After(time.Minute):
		t.Fatal("no message came")
	}
	return msg
}
