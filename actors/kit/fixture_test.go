package kit_test

import (
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/geminga-mq/geminga/actors/kit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A puppet runs the functions that it is sent, and notes all other messages.
type puppet struct {
	host        *kit.Host
	start, stop func(*kit.Host)
	heard       *diary
}

func (p *puppet) Start(h *kit.Host) {
	p.host = h
	if p.start != nil {
		p.start(h)
	}
}

func (p *puppet) Receive(msg any) {
	if fn, ok := msg.(func(*kit.Host)); ok {
		fn(p.host)
		return
	}
	p.heard.note(msg)
}

func (p *puppet) Stop() {
	if p.stop != nil {
		p.stop(p.host)
	}
}

func (p puppet) spec() kit.Spec {
	return kit.Spec{Kind: "puppet", New: func() kit.Actor {
		fresh := p
		return &fresh
	}}
}

func crash(*kit.Host) { panic("boom") }

// A diary lists what happened, in order. It is also an io.Writer for logs.
type diary struct {
	mu    sync.Mutex
	notes []any
}

func (d *diary) note(what any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.notes = append(d.notes, what)
}

func (d *diary) noting(what any) func() { return func() { d.note(what) } }

func (d *diary) Write(line []byte) (int, error) {
	d.note(string(line))
	return len(line), nil
}

func (d *diary) read() []any {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.notes)
}

// A stage is a system in fake time.
type stage struct {
	*kit.System
	diary
	logs diary
}

// onStage fails the test if any goroutine of the system outlives Close.
func onStage(t *testing.T, test func(*testing.T, *stage)) {
	synctest.Test(t, func(t *testing.T) {
		s := &stage{}
		s.System = kit.NewSystem(slog.New(slog.NewTextHandler(&s.logs, nil)))
		defer s.Close()
		test(t, s)
	})
}

func (s *stage) spawn() *kit.Child { return s.Spawn(puppet{heard: &s.diary}.spec()) }

// in runs fn in c's actor, and waits until the system is idle.
func (s *stage) in(c *kit.Child, fn func(*kit.Host)) {
	s.Send(c.PID(), fn)
	synctest.Wait()
}

func (s *stage) spawnUnder(parent *kit.Child, spec kit.Spec) (child *kit.Child) {
	s.in(parent, func(h *kit.Host) { child = h.Spawn(spec) })
	return child
}

// only describes the system's one actor.
func (s *stage) only(t *testing.T) kit.Info {
	t.Helper()
	infos := s.Actors("")
	require.Len(t, infos, 1)
	return infos[0]
}

// pass moves the fake clock, and waits until the system is idle.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}
