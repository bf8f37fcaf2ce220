package persistence

import (
	"bytes"
	"context"
	"log/slog"
	"math"
	"runtime"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	bundle = names.Bundle{Number: 3, Namespace: 7, Range: names.Range{Lo: 0x40000000, Hi: 0x80000000}}
	topic  = names.Key{Namespace: 7, Hash: 0x5a5a5a5a, Incarnation: 9}
	stream = Stream{Topic: topic}
)

// tester is what *testing.T and *rapid.T share.
type tester interface {
	require.TestingT
	Context() context.Context
	Cleanup(func())
}

// A mailbox is an Inbox whose actor is the test.
type mailbox chan func()

func newMailbox() mailbox { return make(mailbox, 1<<12) }

func (m mailbox) Post(fn func()) { m <- fn }

// await calls start, and runs what is posted until start's callback has run.
func (m mailbox) await(start func(done func())) {
	done := false
	start(func() { done = true })
	for !done {
		(<-m)()
	}
}

func options(fsys vfs.FS) Options {
	return Options{
		FS: fsys, Dir: "/var/data", Node: "a",
		EngineMemory: 4 << 20, CacheMemory: 1 << 20, Log: slog.New(slog.DiscardHandler),
	}
}

// A node is a store, its log, and the journal of one bundle.
type node struct {
	*Journal
	t    tester
	fs   vfs.FS
	log  *LocalLog
	box  mailbox
	down bool
}

func newNode(t tester) *node { return startNode(t, vfs.NewMem()) }

func startNode(t tester, fsys vfs.FS) *node {
	store, err := Open(options(fsys))
	require.NoError(t, err)
	n := &node{Journal: &Journal{store: store}, t: t, fs: fsys, log: NewLocalLog(store), box: newMailbox()}
	t.Cleanup(n.stop)
	n.Journal = n.journal(n.log, bundle)
	return n
}

func (n *node) stop() {
	if !n.down {
		n.down = true
		n.Close()
		n.log.Close()
		require.NoError(n.t, n.store.Close())
	}
}

func (n *node) restart() *node {
	n.stop()
	return startNode(n.t, n.fs)
}

func (n *node) journal(log Log, b names.Bundle) *Journal {
	j, err := OpenJournal(n.t.Context(), n.store, log, b, n.box)
	require.NoError(n.t, err)
	return j
}

func (n *node) replay(s Stream) (*Writer, History) {
	w := n.Open(s)
	history, err := w.Replay(n.t.Context(), n.box)
	require.NoError(n.t, err)
	return w, history
}

func (n *node) writer(s Stream) *Writer {
	w, _ := n.replay(s)
	return w
}

func (n *node) events(s Stream) (events []string) {
	_, history := n.replay(s)
	for _, e := range history.Events {
		events = append(events, string(e))
	}
	return events
}

// commit returns once write, and all before it, are durable.
func (n *node) commit(w *Writer, write Write) {
	n.box.await(func(done func()) { w.Commit(write, done) })
}

// settle returns once all writes so far are durable.
func (n *node) settle() { n.replay(Stream{}) }

func (n *node) read(from, end entry.Position) []entry.Entry {
	entries, err := n.Reader(topic).Read(n.t.Context(), from, end, math.MaxInt)
	require.NoError(n.t, err)
	return entries
}

// dump returns every key and value in the store.
func (n *node) dump() map[string]string {
	all := map[string]string{}
	require.NoError(n.t, n.store.scan(nil, nil, func(k, value []byte) error {
		all[string(k)] = string(value)
		return nil
	}))
	return all
}

// awaitIdle returns once the next write would go straight to the log. A frame's
// continuations come a moment before that.
func (n *node) awaitIdle() {
	for sending := true; sending; runtime.Gosched() {
		n.mu.Lock()
		sending = n.sending
		n.mu.Unlock()
	}
}

// A heldLog passes frames on only when the test says so.
type heldLog struct {
	next Log
	held chan appended
}

// hold makes the node's journal write to a heldLog.
func (n *node) hold() *heldLog {
	l := &heldLog{next: n.log, held: make(chan appended, 16)}
	n.awaitIdle()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.Journal.log = l
	return l
}

func (l *heldLog) Append(frame Frame, done func(error)) { l.held <- appended{frame, done} }

// release lets the next frame land, and returns its size.
func (l *heldLog) release() int {
	a, landed := <-l.held, make(chan error)
	l.next.Append(a.frame, func(err error) { landed <- err })
	a.done(<-landed)
	return len(a.frame)
}

func event(s string) Write { return Write{Event: []byte(s)} }

// heavy is an event that makes a snapshot due.
var heavy = Write{Event: make([]byte, minTail)}

func filled(size int, with byte) []byte { return bytes.Repeat([]byte{with}, size) }

// span returns the entries from from up to end, each with size bytes of data.
func span(from, end entry.Position, size int) (entries []entry.Entry) {
	for p := from; p < end; p++ {
		entries = append(entries, entry.Entry{Position: p, Header: entry.Header{Messages: 1}, Data: filled(size, byte(p))})
	}
	return entries
}
