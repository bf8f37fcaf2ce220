package shards

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/work"
	"github.com/geminga-mq/geminga/persistence"
)

var seeds = flag.Uint64("seeds", 60, "how many worlds the simulation runs")

const (
	simSources = 2
	// scratch is reset at random, so nothing is asked of its state.
	scratch = "scratch"
)

var simKeys = []string{"a", "b", "c", "d", "e", scratch}

// A simulation's handler keeps, as a key's state, a line for each thing that it has
// done, and emits the same line. Lines end in a random number, so one from a turn
// that was not committed would show. A payload is "source number order argument".
type simulation struct {
	*world
	sent map[string][]string // by key and source, less the dead letters
	dead []string
}

func (s *simulation) publishOne() {
	from, key := s.random.IntN(simSources), simKeys[s.random.IntN(len(simKeys))]
	order := []string{"note", "note", "note", "fail", "dead", "set", "set", "cancel"}[s.random.IntN(8)]
	payload := fmt.Sprint(from, " ", len(s.sources[from].entries), " ", order, " ", s.random.IntN(3))
	if s.publish(from, key, payload, 1+2*(s.random.IntN(6)/5)); order == "dead" {
		s.dead = append(s.dead, payload)
	} else {
		s.sent[fmt.Sprint(key, from)] = append(s.sent[fmt.Sprint(key, from)], payload)
	}
}

func (s *simulation) handle(turn *work.Turn) *work.Result {
	result := &work.Result{State: &work.State{Data: turn.State.GetData()}}
	did := func(what string) {
		line := fmt.Sprintf("%s @%d %d\n", what, s.now, s.random.Uint32())
		result.Done++
		result.State.Data = append(result.State.Data, line...)
		result.Emits = append(result.Emits, &work.Emit{Topic: "out", Key: turn.Key, Payload: []byte(line)})
	}
	retry := &work.Failure{Cause: "not yet", RetryAfter: s.random.Int64N(50)}
	if turn.Timer != nil {
		if did("- - fire " + turn.Timer.Name); turn.Timer.Name == "2" && turn.Failures == 0 {
			result.Done, result.Failure = 0, retry // The line must be discarded.
		}
	}
	for i, m := range turn.Messages {
		var (
			order    = strings.Fields(string(m.Payload))[2]
			argument = string(m.Payload[len(m.Payload)-1:])
		)
		switch {
		case s.random.IntN(8) == 0: // A worker may stop early.
			return result
		case order == "fail" && (i > 0 || turn.Failures < 2):
			result.Failure = retry
			return result
		case order == "dead":
			result.Failure = &work.Failure{DeadLetterTopic: "dead"}
			return result
		case order == "set":
			result.Timers = append(result.Timers, &work.Timer{Name: argument, Due: s.now + timerDelay})
		case order == "cancel":
			result.Timers = append(result.Timers, &work.Timer{Name: argument})
		}
		did(string(m.Payload))
	}
	return result
}

const timerDelay = 100

func (s *simulation) step() {
	switch n := s.random.IntN(100); {
	case n < 8:
		s.publishOne()
	case n < 16:
		s.forward(s.random.IntN(simSources), 1+s.random.IntN(5), s.random.IntN(4))
	case n < 36:
		s.flush()
		if s.random.IntN(10) == 0 && len(s.writes) == 0 {
			s.disk.history = persistence.History{Snapshot: s.core.snapshot()}
		}
	case n < 52 && len(s.writes) > 0:
		s.land()
	case n < 74 && len(s.tasks) > 0:
		s.advance(s.random.IntN(len(s.tasks)))
	case n < 88 && len(s.turns) > 0:
		s.answer(s.random.IntN(len(s.turns)), s.handle)
	case n < 94:
		s.now += s.random.Int64N(20)
	case n < 97 && len(s.core.workers) < 3:
		s.join(1 + s.random.IntN(3))
	case n == 97 && len(s.core.workers) > 0:
		// Its turns stay in the list, and so may be answered late.
		pid := s.core.workers[s.random.IntN(len(s.core.workers))].pid
		s.core.handle([]any{kit.Terminated{Who: pid}, Drain{pid}}[s.random.IntN(3)/2], kit.PID{}, s.now)
	case n == 98:
		s.core.handle(Reset{Key: scratch}, kit.PID{}, s.now)
	case n == 99 && s.random.IntN(2) == 0:
		for _, w := range s.writes[:s.random.IntN(len(s.writes)+1)] {
			s.disk.apply(w.Write)
		}
		s.restart()
	}
	s.check()
}

// check holds the core to its invariants.
func (s *simulation) check() {
	c, turns, size := s.core, map[*key]int{}, 0
	for _, t := range c.turns {
		if size += t.size; t.era == t.key.era {
			turns[t.key]++
		}
	}
	require.Equal(s.t, size, c.heldBytes)
	queues := slices.Concat(c.ready, c.suspects)
	for _, k := range c.keys {
		if (k.phase == working) != (turns[k] == 1) || turns[k] > 1 || (k.phase == ready) != slices.Contains(queues, k) || k.phase == idle {
			s.t.Fatalf("a key in phase %d has %d turns", k.phase, turns[k])
		}
	}
	require.Len(s.t, c.couriers, len(c.due)+len(c.resting)+c.sends)
	for _, w := range c.workers {
		require.LessOrEqual(s.t, w.turns, w.window)
	}
}

// finish lets everything succeed, with no restart that could hide a lost wake.
func (s *simulation) finish() {
	s.join(4)
	s.refuses = nil
	for round := 0; ; round++ {
		require.Less(s.t, round, 10_000, "the work never ends")
		s.quiesce()
		switch at := s.core.wakeAt(); {
		case len(s.turns) > 0:
			s.answer(0, s.handle)
		case at != never.at:
			s.now = max(s.now, at)
		default:
			return
		}
	}
}

// audit replays each key's lines in a naive model.
func (s *simulation) audit() {
	emitted := map[string]string{}
	for _, m := range s.messages("out") {
		emitted[m.Key] += string(m.Payload)
	}
	for _, key := range simKeys[:len(simKeys)-1] {
		stored := s.read(key)
		require.Equal(s.t, string(stored.State), emitted[key], "the emits of %s are those of its committed turns", key)
		handled, timers := map[string][]string{}, map[string]int64{}
		for line := range strings.Lines(string(stored.State)) {
			var (
				from, number, order, argument string
				at                            int64
			)
			_, err := fmt.Sscanf(line, "%s %s %s %s @%d", &from, &number, &order, &argument, &at)
			require.NoError(s.t, err)
			handled[from] = append(handled[from], strings.Join([]string{from, number, order, argument}, " "))
			switch order {
			case "set":
				timers[argument] = at + timerDelay
			case "fire":
				require.Contains(s.t, timers, argument, "a timer fires once, and not if it is cancelled")
				require.GreaterOrEqual(s.t, at, timers[argument])
				fallthrough
			case "cancel":
				delete(timers, argument)
			}
		}
		require.Empty(s.t, timers, "every timer fires")
		for from := range simSources {
			require.Equal(s.t, s.sent[fmt.Sprint(key, from)], handled[fmt.Sprint(from)])
		}
	}
	var dead []string
	for _, m := range s.messages("dead") {
		dead = append(dead, string(m.Payload))
	}
	require.ElementsMatch(s.t, s.dead, dead)
}

func TestEachMessageTakesEffectOnceWhateverFails(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			small := limits{boxMessages: 3 + int(seed%20), boxBytes: 1 << 20, turnBytes: 2000, recentBytes: int(seed%3) * 1000, page: 1 + int(seed%4), batchMessages: 3, batchBytes: 1 << 10}
			s := &simulation{world: newWorld(t, seed, small, simSources), sent: map[string][]string{}}
			s.refuses = func(string) bool { return s.random.Uint64N(8) < seed%5 }
			for range 1500 {
				s.step()
			}
			s.finish()
			s.audit()
			require.Empty(t, s.core.keys)
			require.Zero(t, s.core.inboxBytes+s.core.outboxSize.bytes+len(s.core.outbox)+len(s.core.couriers)+len(s.core.blocked))

			// A restart finds the wakes that a reset has left behind.
			s.restart()
			s.finish()
			for row := range s.disk.rows {
				require.EqualValues(t, tableKeys, row[0], "only keys are left")
			}
		})
	}
}
