package shards

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/mesh"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/work"
)

func with(result *work.Result) func(*work.Turn) *work.Result {
	return func(*work.Turn) *work.Result { return result }
}

// offers returns the keys of the turns that are out, once nothing else is to do.
func (w *world) offers() (keys []string) {
	w.quiesce()
	for _, turn := range w.turns {
		keys = append(keys, turn.Key)
	}
	return keys
}

func TestAFailureHoldsOnlyItsKeyAndIsCountedAcrossRestarts(t *testing.T) {
	w := newWorld(t, 0, defaultLimits, 1)
	w.publish(0, "bad", "1", 1)
	w.join(8)
	w.quiesce()
	w.answer(0, with(&work.Result{Failure: &work.Failure{RetryAfter: 100}, State: &work.State{Data: []byte("discarded")}}))
	w.publish(0, "bad", "2", 1)
	w.publish(0, "good", "3", 1)
	require.Equal(t, []string{"good"}, w.offers())
	w.answer(0, with(&work.Result{Done: 1}))
	w.quiesce()

	w.restart()
	w.join(8)
	w.now += 99
	require.Empty(t, w.offers())
	w.now++
	require.Equal(t, []string{"bad"}, w.offers())
	require.EqualValues(t, 1, w.turns[0].Failures)
	require.Nil(t, w.turns[0].State)

	w.answer(0, with(&work.Result{Failure: &work.Failure{Declined: true}}))
	w.quiesce()
	require.EqualValues(t, 1, w.turns[0].Failures, "a declined turn is no attempt")
}

func TestOnlyTheKeyThatKillsWorkersIsBlamed(t *testing.T) {
	w := newWorld(t, 0, defaultLimits, 1)
	w.publish(0, "innocent", "1", 1)
	w.publish(0, "poison", "2", 1)
	kill := func(pid kit.PID) {
		w.turns = nil
		w.core.handle(kit.Terminated{Who: pid}, kit.PID{}, w.now)
	}
	for range suspectAfter {
		pid := w.join(8)
		require.Len(t, w.offers(), 2)
		kill(pid)
	}
	pid := w.join(8)
	require.Equal(t, []string{"innocent"}, w.offers())
	w.answer(0, with(&work.Result{Done: 1}))
	require.Equal(t, []string{"poison"}, w.offers())
	require.Zero(t, w.turns[0].Failures)
	kill(pid)
	w.quiesce()
	require.EqualValues(t, 1, w.read("poison").Failures)
	require.Zero(t, w.read("innocent").Failures)

	w.restart()
	w.now += lossPause
	w.holdTrials = true
	pid = w.join(8)
	require.Empty(t, w.offers(), "it is a suspect still")
	require.Len(t, w.core.turns, 1)
	kill(pid)
	w.quiesce()
	require.EqualValues(t, 1, w.read("poison").Failures, "a trial that never began is no attempt")
}

func TestAMessagePublishedBeforeATimerWasDueGoesFirst(t *testing.T) {
	w := newWorld(t, 0, defaultLimits, 1)
	w.publish(0, "k", "order", 1)
	w.join(1)
	w.quiesce()
	w.answer(0, with(&work.Result{Done: 1, Timers: []*work.Timer{{Name: "cancel", Due: w.now + 100}}}))
	w.quiesce()
	w.restart()
	w.publish(0, "k", "in time", 1)
	w.now += 200
	w.publish(0, "k", "too late", 1)
	w.quiesce()

	w.join(1)
	var order []string
	for len(w.offers()) > 0 {
		order = append(order, w.turns[0].Timer.GetName())
		for _, m := range w.turns[0].Messages {
			order[len(order)-1] += string(m.Payload)
		}
		w.answer(0, with(&work.Result{Done: 9}))
	}
	require.Equal(t, []string{"in time", "cancel", "too late"}, order)
}

func TestDeletingAKeyTakesItsTimersAndLeavesNoRow(t *testing.T) {
	w := newWorld(t, 0, defaultLimits, 1)
	w.join(1)
	for _, result := range []*work.Result{
		{Done: 1, State: &work.State{}, Timers: []*work.Timer{{Name: "t", Due: w.now + 100}}},
		{Done: 1, Delete: true},
	} {
		w.publish(0, "k", "x", 1)
		w.quiesce()
		require.Equal(t, result.Delete, w.read("k").HasState)
		w.answer(0, with(result))
	}
	w.quiesce()
	require.Empty(t, w.disk.rows)
}

func TestTheMessageThatSetsOneTimerTooManyIsADeadLetter(t *testing.T) {
	w := newWorld(t, 0, defaultLimits, 1)
	w.publish(0, "k", "first", 1)
	w.publish(0, "k", "second", 1)
	w.join(1)
	for len(w.offers()) > 0 {
		w.answer(0, func(turn *work.Turn) *work.Result {
			result := &work.Result{Done: uint32(len(turn.Messages))}
			for _, m := range turn.Messages {
				for i := range work.MaxTimers {
					result.Timers = append(result.Timers, &work.Timer{Name: fmt.Sprint(m.Id, "/", i), Due: w.now + 1})
				}
			}
			return result
		})
	}
	require.Len(t, w.read("k").Timers, work.MaxTimers)
	letters := w.messages("in-test-DLQ")
	require.Len(t, letters, 1)
	require.Equal(t, "3", letters[0].Properties[names.PropertySchemaVersion])
	require.Equal(t, "second", string(letters[0].Payload))
	require.Contains(t, letters[0].Properties["DLQ_CAUSE"], "more than 1000 timers")
}

func TestFullBoxesHoldBackWhatWouldFillThem(t *testing.T) {
	l := defaultLimits
	l.boxMessages = 2
	w := newWorld(t, 0, l, 1)
	for i := range 3 {
		w.publish(0, fmt.Sprint(i), "x", 1)
		w.quiesce()
	}
	require.Equal(t, 2, w.sources[0].confirmed)
	require.ErrorContains(t, w.core.errFull(), "it has no worker")

	w.join(1)
	w.quiesce()
	w.answer(0, with(&work.Result{Done: 1, Emits: []*work.Emit{{Topic: "out"}, {Topic: "out"}}}))
	w.flush()
	w.land()
	w.flush()
	require.Equal(t, 3, w.sources[0].confirmed)
	require.False(t, w.core.loading, "no turn begins while the outbox is full")
	require.Len(t, w.offers(), 1)
}

func TestATargetThatRefusesHoldsOnlyItsEmitsAndThenTheirKeys(t *testing.T) {
	l := defaultLimits
	l.boxMessages = 4
	w := newWorld(t, 0, l, 1)
	w.refuses = func(topic string) bool { return topic == "full" }
	w.join(8)
	// A key emits its payload to the topic of its own name.
	serve := func() {
		for w.quiesce(); len(w.turns) > 0; w.quiesce() {
			w.answer(0, func(turn *work.Turn) *work.Result {
				return &work.Result{Done: 1, Emits: []*work.Emit{{Topic: turn.Key, Payload: turn.Messages[0].Payload}}}
			})
		}
	}
	send := func(key string, n int) (sent []string) {
		for i := range n {
			sent = append(sent, fmt.Sprint(i))
			w.publish(0, key, sent[i], 1)
			serve()
		}
		return sent
	}
	received := func(topic string) (payloads []string) {
		for _, m := range w.messages(topic) {
			payloads = append(payloads, string(m.Payload))
		}
		return payloads
	}
	refused := send("full", 5)
	require.Equal(t, send("free", 20), received("free"))
	status := w.core.status()
	require.Len(t, status.Blocked, 1)
	require.Equal(t, []any{"full", 3, 1}, []any{status.Blocked[0].Topic, status.Blocked[0].Waiting, status.Held})
	require.Contains(t, w.read("full").Cause, errRefused.Error())
	require.Zero(t, w.read("full").Failures)

	w.refuses = nil
	w.now += noRoomPause
	serve()
	require.Equal(t, refused, received("full"))
	require.Empty(t, w.core.status().Blocked)
}

// emitFrom gives a key a turn that emits n messages to a topic.
func (w *world) emitFrom(key, topic string, n int) {
	w.publish(0, key, "x", 1)
	require.Equal(w.t, []string{key}, w.offers())
	result := &work.Result{Done: 1}
	for range n {
		result.Emits = append(result.Emits, &work.Emit{Topic: topic})
	}
	w.answer(0, with(result))
	w.quiesce()
}

func TestOneRefusingTopicNeverStopsAShardAndSeveralSayThatTheyDo(t *testing.T) {
	l := defaultLimits
	l.boxMessages = 4
	w := newWorld(t, 0, l, 1)
	w.refuses = func(topic string) bool { return topic != "free" }
	w.join(8)
	w.emitFrom("a", "dead-partition-0", 7)
	w.emitFrom("b", "dead-partition-1", 9)
	w.emitFrom("c", "free", 1)
	require.Len(t, w.messages("free"), 1)

	w.emitFrom("d", "dead-partition-2", 1)
	require.Contains(t, w.read("d").Cause, "no more can wait")
	require.Equal(t, 16, w.core.status().Outbox)

	w.emitFrom("e", "other", 8)
	w.publish(0, "f", "x", 1)
	require.Empty(t, w.offers())
	require.Contains(t, w.core.status().Cause, "mend the blocked topics")

	w.refuses = nil
	w.now += noRoomPause
	require.ElementsMatch(t, []string{"d", "f"}, w.offers())
	require.Len(t, w.messages("dead-partition-1"), 9)
}

func TestAVerdictWaitsForRoomAndItsHandlerDoesNotRunAgain(t *testing.T) {
	l := defaultLimits
	l.boxMessages = 4
	w := newWorld(t, 0, l, 1)
	w.refuses = func(string) bool { return true }
	w.join(8)
	w.emitFrom("filler", "letters", 4)
	w.publish(0, "k", "bad", 1)
	w.publish(0, "k", "next", 1)
	w.quiesce()
	w.answer(0, with(&work.Result{Failure: &work.Failure{DeadLetterTopic: "letters", DeadLetterProperties: map[string]string{"why": "no"}}}))
	w.quiesce()
	w.now += noRoomPause
	require.Empty(t, w.offers())
	require.Contains(t, w.read("k").Cause, "no more can wait")

	w.restart()
	w.join(8)
	w.refuses = nil
	w.now += noRoomPause
	require.Equal(t, []string{"k"}, w.offers())
	require.Equal(t, "next", string(w.turns[0].Messages[0].Payload))
	letters := w.messages("letters")
	require.Len(t, letters, 5)
	require.Equal(t, []string{"bad", "no"}, []string{string(letters[4].Payload), letters[4].Properties["why"]})
}

func TestATopicAndItsFirstPartitionShareAQueue(t *testing.T) {
	w := newWorld(t, 0, defaultLimits, 1)
	w.refuses = func(topic string) bool { return topic == "out" }
	w.join(1)
	w.publish(0, "k", "x", 1)
	w.quiesce()
	w.answer(0, with(&work.Result{Done: 1, Emits: []*work.Emit{{Topic: "out"}, {Topic: "out-partition-0"}, {Topic: "out-partition-10"}}}))
	w.quiesce()
	require.Empty(t, w.messages("out-partition-0"))
	require.Len(t, w.messages("out-partition-10"), 1)
}

func TestResultsCrossNodesAsAWorkersFrame(t *testing.T) {
	sent := &work.Result{Turn: 7, State: &work.State{}, Emits: []*work.Emit{{Topic: "out", Key: "\xff"}}}
	data, err := mesh.Encode(Results{Frame: FrameOf(sent)})
	require.NoError(t, err)
	var got Results
	require.NoError(t, mesh.Decode(data, &got))
	require.Equal(t, []*work.Result{sent}, got.Frame.results)
}

func TestAnInputThatTheShardDoesNotKnowWaitsAndOneThatIsRemovedIsSetAside(t *testing.T) {
	w := newWorld(t, 0, defaultLimits, 1)
	w.publish(0, "k", "x", 1)
	w.core.inputs = nil
	w.forward(0, 1, 0)
	w.flush()
	require.Empty(t, w.core.inbox)

	w.core.inputs = []string{testInput}
	w.quiesce()
	w.core.inputs = nil
	w.join(1)
	require.Empty(t, w.offers())
	require.Contains(t, w.messages("in-test-DLQ")[0].Properties["DLQ_CAUSE"], "no longer an input")
}

func TestALastChunkWithoutItsFirstIsDropped(t *testing.T) {
	w := newWorld(t, 0, defaultLimits, 1)
	w.publish(0, "k", "abc", 3)
	w.sources[0].confirmed = 1
	w.join(1)
	require.Empty(t, w.offers())
	require.Empty(t, w.core.inbox)
	require.Empty(t, w.disk.rows)
}

// Stored state is found by these, so they can never change.
func TestKeysKeepTheirShardsAndRows(t *testing.T) {
	require.Equal(t, "01ba7816bf8f01cfea414140de5dae2223", fmt.Sprintf("%x", keyRow(idOf("abc"))))
	require.Equal(t, 0x23, Of("abc", 256))
	require.Equal(t, "02000000000000010200000000000000000000000000000000", fmt.Sprintf("%x", wake{at: 258}.row()))
}

func FuzzEveryEntryReachesAShard(f *testing.F) {
	_, data := wire.Compose("p", 1, wire.Single{Key: "k", Payload: []byte("payload")})
	f.Add(data[6:])
	f.Add([]byte("\x00\x00\x00\x02\x58\x02\x00\x00\x00\x02\x18\x01x\x00\x00\x00\x00"))
	f.Add([]byte("\x00\x00\x00\x06\xd8\x01\x02\xe8\x01\x05"))
	r := router{shards: []names.Topic{testActor.Shard(0), testActor.Shard(1)}, input: testInput}
	f.Fuzz(func(t *testing.T, body []byte) {
		messages := r.route(entry.ID{Ledger: 1}, wire.Seal(body))
		require.NotEmpty(t, messages)
		for _, m := range messages {
			var a records.Arrival
			require.NoError(t, a.UnmarshalVT(m.Data))
			require.Equal(t, r.shards[Of(a.Message.Key, 2)], m.To)
			require.True(t, a.Parts == nil || a.Part < a.Parts.Count && a.Parts.Count <= maxChunks)
		}
	})
}
