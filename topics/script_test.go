package topics

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
)

// TestScripts runs the stories in testdata/scripts; -rewrite updates their output.
// WHO is a connection, or connection/session. The commands are:
//
//	topic [non-persistent] [entries=] [size=] [age=] [idle=] [dedup] [no-auto-create]
//	attach WHO [access=] [name=] [epoch=] [subscription=]
//	publish WHO [n=] [seq=(...)] [batch=] [size=] [time=] [delay=] [chunk=(index, count)]
//	detach WHO, disconnect WHO
//	subscribe WHO sub= [reader] [start=ID], leave WHO sub=
//	create SUB [start=ID], unsubscribe SUB [by=WHO] [force]
//	ack SUB before=POSITION, seek SUB to=ID [left=]
//	locate time=, fetch id=, last [sub=], stats
//	terminate, unload, delete [force], housekeeping
//	crash-dispatcher SUB, revive-dispatcher SUB, crash [keep=], start
//	sleep DURATION
//	stall disk|cursors|flush, land [SUB], resume [WHAT]
//
// Writes land at once until they are stalled; from then on "land" lands one of
// the topic's, or of a cursor's. While flushes are stalled, messages join one
// write. "crash" keeps the first so many writes, and starts the topic again.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		s := &script{}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			s.out.Reset()
			c := command{t, d}
			if msg := c.message(s); msg != nil {
				s.core.handle(msg, kit.PID{ID: "asker"}, s.now)
			} else {
				s.run(c)
			}
			s.settle(t)
			return s.out.String()
		})
	})
}

type script struct {
	*rig
	stalled map[string]bool
	// sequences holds each session's next number.
	sequences map[string]int64
	// previewing is the pair that last got a preview, until its extent.
	previewing *fakePair
	out        strings.Builder
}

func (s *script) run(c command) {
	switch c.Cmd {
	case "topic":
		domain := names.Persistent
		if c.HasArg("non-persistent") {
			domain = names.NonPersistent
		}
		s.rig, s.stalled, s.sequences = newRig(c.t, c.settings(), domain, s.print), map[string]bool{}, map[string]int64{}
		s.start()
	case "leave":
		p := s.pair(c.text("sub", ""))
		p.inbox = append(p.inbox, dispatchers.Leave{Session: sessionOf(c.word())})
	case "ack":
		s.pair(c.word()).ackBefore(entry.Position(c.number("before", 0)))
	case "crash-dispatcher":
		s.crashDispatcher(s.pair(c.word()))
	case "revive-dispatcher":
		s.startDispatcher(s.pair(c.word()))
	case "crash":
		s.crash(int(c.number("keep", 0)))
		delete(s.stalled, "disk")
		s.start()
	case "start":
		s.start()
	case "housekeeping":
		s.start()
		s.core.handle(Housekeeping{}, kit.PID{}, s.now)
	case "sleep":
		s.sleep(c.t, s.now.Add(c.duration(c.word())))
	case "stall":
		s.stalled[c.word()] = true
	case "land":
		if len(c.CmdArgs) == 0 {
			s.land()
		} else {
			s.record(s.pair(c.word()))
		}
	case "resume":
		maps.DeleteFunc(s.stalled, func(what string, _ bool) bool { return len(c.CmdArgs) == 0 || c.HasArg(what) })
	default:
		c.Fatalf(c.t, "unknown command %q", c.Cmd)
	}
}

func (s *script) pair(name string) *fakePair { return s.pairs[s.core.subscriptions.byName[name].id] }

// sleep wakes the core only when it has asked to be woken.
func (s *script) sleep(t *testing.T, until time.Time) {
	for s.core != nil {
		at := s.core.wakeAt()
		if at.IsZero() || at.After(until) {
			break
		}
		require.True(t, at.After(s.now), "the alarm would ring without end")
		s.now = at
		s.settle(t)
	}
	s.now = until
}

func (s *script) settle(t *testing.T) {
	for !s.stalled["flush"] && s.step(!s.stalled["disk"], !s.stalled["cursors"]) && s.core != nil {
		require.NoError(t, s.core.check())
	}
}
