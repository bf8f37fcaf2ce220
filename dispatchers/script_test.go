package dispatchers

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
)

// TestScripts runs the stories in testdata/scripts; -rewrite updates their output.
// Entries go by their positions, and the commands are:
//
//	subscription TYPE [topic=] [reader] [split-ranges] [per-consumer=] [per-subscription=] [max-redeliveries=]
//	join WHO [type=] [name=] [permits=] [priority=] [epoch=] [window=] [ranges=(0-9, ...)] [out-of-order]
//	publish [n=] [keys=(...)] [slots=(...)] [batch=] [delay=] [chunk=(message, index, count)] [preview]
//	flow WHO PERMITS
//	drained WHO ENTRIES [window=]
//	ack WHO ENTRY... [left=(index, ...)] [cumulative]
//	nack WHO [ENTRY...] [epoch=]
//	leave WHO
//	seek ENTRY [left=(index, ...)]
//	sleep DURATION
//	extend, evict, terminate, dismiss, stats
//	buried NUMBER
//	stall-cursor, answer, crash-cursor
//
// A window counts entries. The cursor answers at once and unseen until it is
// stalled; from then on "answer" has it answer one record.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		s := &script{}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			s.out.Reset()
			if s.run(command{t, d}) {
				s.settle(t)
			}
			return s.out.String()
		})
	})
}

type script struct {
	*rig
	kind    Type
	stalled bool
	out     strings.Builder
}

// run reports whether the command wakes the actor.
func (s *script) run(c command) bool {
	switch c.Cmd {
	case "subscription":
		topic, err := names.ParseTopic(c.text("topic", "orders"))
		require.NoError(c.t, err)
		s.stalled = false
		s.kind, s.rig = Type(c.word()), newRig(Settings{
			MaxUnackedPerConsumer: c.number("per-consumer", 0), MaxUnackedPerSubscription: c.number("per-subscription", 0),
			SplitRanges: c.HasArg("split-ranges"), MaxRedeliveries: uint32(c.number("max-redeliveries", 0)),
		}, topic, !c.HasArg("reader"))
	case "join":
		s.join(Join{Consumer: c.consumer(s.kind)}, s.now)
		s.feedback(Feedback{Session: c.session(), Permits: c.number("permits", 100)}, s.now)
	case "publish":
		for _, h := range c.headers(s.now) {
			if c.HasArg("preview") {
				s.preview(s.store(h))
			} else {
				s.publish(h)
			}
		}
	case "extend":
		s.extend(s.extent)
	case "flow":
		s.feedback(Feedback{Session: c.session(), Permits: c.numbers()[0]}, s.now)
	case "drained":
		s.drained(Drained{Session: c.session(), Bytes: c.numbers()[0] * entryCost, Window: c.window()})
	case "ack":
		msg := Feedback{Session: c.session()}
		for _, id := range c.ids() {
			msg.Acks = append(msg.Acks, Ack{ID: id, Left: c.left(), Cumulative: c.HasArg("cumulative")})
		}
		s.feedback(msg, s.now)
	case "nack":
		s.redeliver(Redeliver{Session: c.session(), IDs: c.ids(), Epoch: c.epoch()}, s.now)
	case "leave":
		s.leave(c.session(), s.now)
	case "seek":
		s.seek(Seek{To: entry.Position(c.numbers()[0]), Left: c.left(), Seeks: s.seeks + 1, ReplyTo: topicPID})
	case "sleep":
		return s.sleep(c.duration(c.word()))
	case "buried":
		number, err := strconv.ParseUint(c.word(), 10, 64)
		require.NoError(c.t, err)
		if letter, ok := s.deadLetter(number); ok {
			fmt.Fprintf(&s.out, "dead letter: %d%s\n", letter.Position, when(letter.Messages != nil, "%v", indexes(letter.Messages)))
		}
		s.buried(number)
	case "evict":
		s.evicted = s.end()
	case "terminate":
		s.extend(Extent{Ledgers: s.extent.Ledgers, Terminated: true})
	case "dismiss":
		s.dismiss()
	case "stats":
		s.printStats(s.stats(s.now))
	case "stall-cursor":
		s.stalled = true
	case "answer":
		s.answer(1)
	case "crash-cursor":
		s.replaceCursor()
	default:
		c.Fatalf(c.t, "unknown command %q", c.Cmd)
	}
	return true
}

func (s *script) settle(t *testing.T) {
	for busy := true; busy; {
		require.NoError(t, s.check())
		for _, l := range s.dispatch() {
			if text := describe(l.Message); l.To != cursorPID || s.stalled {
				fmt.Fprintf(&s.out, "%s: %s\n", l.To.ID, text)
			}
		}
		require.NoError(t, s.check())
		busy = s.finishRead()
		if !s.stalled && len(s.records) > 0 {
			s.answer(len(s.records))
			busy = true
		}
	}
}
