package dispatchers

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/session"
)

var modes = []Mode{
	{Type: Exclusive}, {Type: Failover}, {Type: Shared},
	{Type: KeyShared}, {Type: KeyShared, Sticky: true}, {Type: KeyShared, OutOfOrder: true},
}

var quarters = []SlotRange{{0, 16383}, {16384, 32767}, {32768, 49151}, {49152, 65535}}

// TestSimulation feeds a core random messages, and has the model judge its
// effects. At the end the consumers behave well, and must get all that is unacked.
func TestSimulation(t *testing.T) {
	for _, mode := range modes {
		t.Run(string(mode.Type)+when(mode.Sticky, " sticky")+when(mode.OutOfOrder, " out of order"), rapid.MakeCheck(func(t *rapid.T) {
			s := newSimulation(t, mode)
			for range s.between(1, 8, "rounds") * 20 {
				s.step()
				// The actor takes a run of messages before it dispatches.
				if s.between(0, 3, "wait") < 3 {
					s.dispatch()
				}
			}
			s.finish()
		}))
	}
}

type simulation struct {
	t     *rapid.T
	rig   *rig
	model *model
	mode  Mode
	joins int
}

func newSimulation(t *rapid.T, mode Mode) *simulation {
	s := &simulation{t: t, mode: mode, model: &model{t: t, owed: map[kit.PID][]uint64{}}}
	s.rig = newRig(Settings{
		MaxUnackedPerConsumer: pick(s, "per consumer", int64(0), 4), MaxUnackedPerSubscription: pick(s, "per subscription", int64(0), 8),
		SplitRanges: pick(s, "split", false, true),
	}, pick(s, "topic", orders, orders.Partition(5)), true)
	s.rig.runLength, s.rig.pageRows = pick(s, "run", 100, 1, 3), pick(s, "page", 100, 1)
	return s
}

func pick[T any](s *simulation, label string, from ...T) T {
	return from[s.between(0, len(from)-1, label)]
}

func (s *simulation) between(low, high int, label string) int {
	return rapid.IntRange(low, high).Draw(s.t, label)
}

// Rapid favours the first of a list, so what is disruptive comes last.
var steps = []string{
	"publish", "flow", "ack", "join", "answer", "drained", "nack", "read",
	"sleep", "publish", "ack", "leave", "answer", "crash", "seek", "join", "discard",
}

func (s *simulation) step() {
	r, m := s.rig, s.model
	switch step := pick(s, "step", steps...); step {
	case "publish":
		s.publish()
	case "join":
		if len(m.clients) == 0 && s.between(0, 9, "change the mode") == 5 {
			s.mode = pick(s, "mode", modes...)
		}
		s.join(pick(s, "range", quarters...))
	case "answer":
		if len(r.records) > 0 {
			s.answer(s.between(1, len(r.records), "records"))
		}
	case "read":
		if r.finishRead(); s.between(0, 2, "foresight") == 0 {
			r.foresee(r.now.UnixMilli() + int64(s.between(-20, 40, "lead")))
		}
	case "sleep":
		r.sleep(pick(s, "sleep", 5*time.Millisecond, 30*time.Millisecond, time.Second))
	case "crash":
		s.dispatch()
		unanswered := r.records
		r.replaceCursor()
		s.dispatch()
		require.True(s.t, slices.Equal(unanswered, r.records), "the new cursor gets what the old one did not answer")
	case "seek":
		to := entry.Position(s.between(0, len(m.facts), "to"))
		r.seek(Seek{To: to, Seeks: r.seeks + 1, ReplyTo: topicPID})
		m.seek(to)
	case "discard":
		s.discard(entry.Position(s.between(0, len(m.facts), "before")), uint64(s.between(0, 2*len(m.facts), "spared")))
	default:
		if len(m.clients) > 0 {
			s.consumerStep(step, pick(s, "consumer", m.clients...))
		}
	}
	require.NoError(s.t, r.check())
}

func (s *simulation) discard(end entry.Position, spared uint64) {
	s.rig.discard(end, roaring64.BitmapOf(spared))
	for p := range end {
		if uint64(p) != spared {
			s.model.ack(p, 0)
		}
	}
}

func (s *simulation) consumerStep(step string, c *client) {
	switch step {
	case "flow":
		s.flow(c, pick(s, "permits", int64(3), 1, 20))
	case "drained":
		s.drain(c, pick(s, "window", int64(3), 1, 100)*entryCost)
	case "ack":
		for _, p := range s.positions(c) {
			s.ack(c, p, pick(s, "left", uint64(0), 0, 0, 3, 6), !s.mode.Type.Concurrent() && pick(s, "cumulative", false, true))
		}
	case "nack":
		s.nack(c, s.positions(c))
	case "leave":
		s.rig.leave(c.Session, s.rig.now)
		s.model.remove(c)
	}
}

// positions draws entries that c holds, or now and then any.
func (s *simulation) positions(c *client) []entry.Position {
	held := s.model.holdings(c)
	if n := len(s.model.facts); n > 0 && s.between(0, 4, "stray") == 2 {
		held = []entry.Position{entry.Position(s.between(0, n-1, "position"))}
	}
	if len(held) == 0 {
		return nil
	}
	return rapid.SliceOfN(rapid.SampledFrom(held), 0, 3).Draw(s.t, "entries")
}

func (s *simulation) publish() {
	h := entry.Header{Messages: pick(s, "batch", int32(1), 3), KeyHash: pick(s, "key", uint32(1), 20_000, 40_000, 60_000)}
	if delay := pick(s, "delay", int64(0), 0, 0, 10, 0, 40, 0); delay > 0 {
		h.DeliverAt = s.rig.now.UnixMilli() + delay - 1
	}
	count, chunked := int32(s.between(1, 3, "entries")), s.between(0, 4, "chunked") == 2
	message := uint64(s.rig.end()) + 1
	for i := range count {
		if chunked {
			h.Messages, h.Chunk = 1, entry.Chunk{Message: message, Index: i, Count: count}
		}
		s.rig.publish(h)
		s.model.facts = append(s.model.facts, &fact{Header: h, left: 1<<h.Messages - 1})
	}
}

func (s *simulation) join(slots SlotRange) {
	s.joins++
	c := &client{Consumer: Consumer{
		Session: session.Session{Conn: kit.PID{ID: fmt.Sprint(s.joins)}}, Client: session.Client{Name: pick(s, "name", "a", "b", "c")},
		Mode: s.mode, Ranges: []SlotRange{slots}, Priority: pick(s, "priority", int32(0), 1), Window: pick(s, "window", int64(100), 2) * entryCost,
	}}
	refused := slices.ContainsFunc(s.model.clients, func(other *client) bool {
		return s.mode.Type == Exclusive || s.mode.Sticky && other.Ranges[0] == slots
	})
	s.rig.join(Join{Consumer: c.Consumer}, s.rig.now)
	require.Equal(s.t, refused, s.rig.sessions[c.Session] == nil, "refused")
	if !refused {
		s.model.clients = append(s.model.clients, c)
		s.flow(c, pick(s, "permits", int64(5), 0, 20))
	}
}

func (s *simulation) flow(c *client, permits int64) {
	s.rig.feedback(Feedback{Session: c.Session, Permits: permits}, s.rig.now)
	c.permits += permits
}

func (s *simulation) drain(c *client, window int64) {
	s.rig.drained(Drained{Session: c.Session, Bytes: c.inFlight, Window: window})
	c.inFlight, c.Window = 0, window
}

func (s *simulation) ack(c *client, p entry.Position, left uint64, cumulative bool) {
	left &= s.model.facts[p].all()
	ack := Ack{ID: idOf(p), Cumulative: cumulative}
	if left != 0 {
		ack.Left = entry.AckSet{left}
	}
	s.rig.feedback(Feedback{Session: c.Session, Acks: []Ack{ack}}, s.rig.now)
	// A cumulative ack may leave the chunks of a message whose end it does not reach.
	spared := func(q entry.Position) bool {
		return cumulative && s.model.facts[q].Chunk.More() && !s.rig.progress.Acked(q)
	}
	for q := entry.Position(0); cumulative && q < p; q++ {
		if !spared(q) {
			s.model.ack(q, 0)
		}
	}
	if !spared(p) || left != 0 && s.rig.progress.Left(p) != nil {
		s.model.ack(p, left)
	}
	s.model.owe(c.Session.Conn)
}

func (s *simulation) nack(c *client, positions []entry.Position) {
	msg := Redeliver{Session: c.Session}
	for _, p := range positions {
		msg.IDs = append(msg.IDs, idOf(p))
	}
	s.rig.redeliver(msg, s.rig.now)
	if !s.mode.Type.Concurrent() {
		s.model.release(c)
		return
	}
	if len(positions) == 0 {
		positions = s.model.holdings(c)
	}
	for _, p := range positions {
		s.model.nack(c, p)
		// The last chunk stands for its message, as far back as the consumer holds that.
		if f := s.model.facts[p]; f.holder == c && !f.Chunk.More() {
			for back := entry.Position(1); back <= entry.Position(f.Chunk.Index) && s.model.facts[p-back].holder == c; back++ {
				s.model.nack(c, p-back)
			}
		}
	}
}

func (s *simulation) answer(n int) {
	s.model.recorded(s.rig.records[n-1].Serial)
	s.rig.answer(n)
}

func (s *simulation) dispatch() {
	for _, l := range s.rig.dispatch() {
		s.model.receive(l, s.rig.now)
	}
	require.NoError(s.t, s.rig.check())
	require.Equal(s.t, s.model.backlog(), s.rig.stats(s.rig.now).Backlog)
}

// finish keeps the consumers that there are, since a new one would free
// entries that are stuck. Time passes only for the alarm.
func (s *simulation) finish() {
	r, m := s.rig, s.model
	for _, slots := range quarters {
		if len(m.clients) == 0 || s.mode.Sticky && r.picker.pick(slot(slots.First)) == nil {
			s.join(slots)
		}
	}
	for _, c := range m.clients {
		s.flow(c, math.MaxInt32)
		s.drain(c, math.MaxInt32)
	}
	for busy := true; busy; {
		s.dispatch()
		busy = r.finishRead() || len(r.records) > 0
		if len(r.records) > 0 {
			s.answer(len(r.records))
		}
		for _, c := range m.clients {
			for _, p := range m.holdings(c) {
				s.ack(c, p, 0, false)
				busy = true
			}
		}
		if at := r.wakeAt(r.now); !busy && !at.IsZero() {
			busy = r.sleep(at.Sub(r.now))
		}
	}
	require.Zero(s.t, m.backlog(), "entries that are never delivered")
	require.Empty(s.t, m.owed, "confirmations that never come")
}
