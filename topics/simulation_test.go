package topics

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

// TestSimulation interleaves clients, the disk, cursors, time and crashes at
// random, and has the model judge the effects. At the end the clients leave, and
// the topic must come to rest with nothing due.
func TestSimulation(t *testing.T) {
	for name, dedup := range map[string]bool{"plain": false, "deduplicated": true} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			s := newSimulation(t, dedup)
			for range s.between(1, 10, "rounds") * 30 {
				if s.deleted {
					return
				}
				s.move()
			}
			s.finish()
		}))
	}
}

type simulation struct {
	*model
	random *rapid.T
	serial int // of sessions and requests
}

func newSimulation(t *rapid.T, dedup bool) *simulation {
	s := &simulation{model: &model{}, random: t}
	settings := testSettings()
	settings.Deduplication = dedup
	settings.LedgerEntries, settings.LedgerSize = pick(s, "entries", int64(2), 1, 5), pick(s, "size", int64(1000), 8)
	s.rig = newRig(t, settings, names.Persistent, s.observe)
	s.begin()
	return s
}

func (s *simulation) between(lo, hi int, label string) int {
	return rapid.IntRange(lo, hi).Draw(s.random, label)
}

// pick draws evenly. A range would favour its ends.
func pick[T any](s *simulation, label string, options ...T) T {
	bits := rapid.Uint64().Draw(s.random, label)
	return options[(bits*0x9e3779b97f4a7c15>>32+uint64(s.serial)*min(bits, 1))%uint64(len(options))]
}

func (s *simulation) oneIn(n int, label string) bool {
	options := make([]bool, n)
	options[n-1] = true
	return pick(s, label, options...)
}

func (s *simulation) move() {
	pick(s, "move",
		s.publish, s.publish, s.publish, s.attach, s.subscribe, s.ack, s.ack, s.seek, s.request, s.leave,
		s.landOne, s.landOne, s.landOne, s.movePair, s.movePair, s.movePair, s.deliverOne, s.deliverOne,
		s.settle, s.sleep, s.mishap,
	)()
	// The actor takes a run of messages before it flushes.
	if s.core != nil && !s.oneIn(3, "wait") {
		s.flush()
		s.checkFlushed()
	}
	if s.core != nil {
		s.checkRunning()
		return
	}
	s.checkStopped()
	if !s.deleted {
		s.restart(s.oneIn(3, "errand"))
	}
}

func (s *simulation) restart(errand bool) {
	if s.begin(); errand {
		s.tell(Housekeeping{})
	}
}

func (s *simulation) landOne() {
	if len(s.commits) == 0 {
		return
	}
	snapshot := s.commits[0].snapshot
	if s.land(); s.core != nil && s.oneIn(5, "compact") {
		s.disk.history = persistence.History{Snapshot: snapshot}
	}
}

func (s *simulation) pair() *fakePair {
	if len(s.pairs) == 0 {
		return nil
	}
	return pick(s, "pair", inOrder(s.pairs)...)
}

func (s *simulation) movePair() {
	switch p := s.pair(); {
	case p == nil:
	case p.sub.down:
		s.startDispatcher(p)
	case s.oneIn(2, "cursor") && s.record(p):
	default:
		p.dispatch()
	}
}

func (s *simulation) deliverOne() {
	if len(s.mailbox) > 0 {
		s.deliver()
	}
}

func (s *simulation) settle() {
	for s.step(true, true) && s.core != nil {
		s.checkRunning()
	}
	if s.core != nil {
		s.checkSettled()
	}
}

func (s *simulation) sleep() {
	s.now = s.now.Add(pick(s, "sleep", 5*time.Second, 5*time.Second, time.Second, 11*time.Second, time.Minute, 4*time.Hour))
}

func (s *simulation) mishap() {
	switch p := s.pair(); {
	case s.oneIn(4, "crash"):
		s.crash(s.between(0, len(s.commits), "kept"))
	case s.oneIn(3, "unload"):
		s.ask(Unload{})
	case p != nil && !p.crashed:
		s.crashDispatcher(p)
	}
}

// finish wakes the topic only when it has asked to be woken.
func (s *simulation) finish() {
	for _, conn := range conns {
		s.disconnect(conn)
	}
	for range 50 {
		if s.deleted {
			return
		}
		if s.core == nil {
			if s.checkStopped(); s.disk.due.IsZero() {
				return
			}
			s.now = s.now.Add(max(0, s.disk.due.Sub(s.now)))
			s.restart(true)
		}
		if s.settle(); s.core != nil {
			require.Empty(s.t, s.open, "sessions of dead connections")
			s.now = s.core.wakeAt()
		}
	}
	require.Fail(s.t, "the topic never rests")
}
