package shards

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/forward"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/schema"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/internal/work"
	"github.com/geminga-mq/geminga/topics"
)

const testInput = "persistent://public/default/in"

var testActor = names.Keyed{Namespace: names.Default, Local: "test"}

// A world is one real core, and fakes of all that is around it. Whatever takes
// time waits in a list, so that a test chooses the order.
type world struct {
	t      *testing.T
	random *rand.Rand
	limits limits
	now    int64
	core   *core
	disk   fakeDisk

	writes []write
	// tasks are reads and sends under way. Each returns what is to follow in the actor.
	tasks   []func() func()
	sources []*source
	turns   []offered
	workers int
	// holdTrials has sessions busy with the trials of other shards.
	holdTrials bool

	targets map[string]*target
	// refuses, if set, is asked before each message that a target gets.
	refuses func(topic string) bool
}

type source struct {
	pid       kit.PID
	entries   []topics.Forwarded
	confirmed int
	upTo      int // where the request that is out ends; 0 if there is none
}

type offered struct {
	worker kit.PID
	*work.Turn
}

// A target is a topic that emits reach.
type target struct {
	marks   topics.Marks
	entries [][]byte
}

func newWorld(t *testing.T, seed uint64, l limits, sources int) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), limits: l, now: 1000, targets: map[string]*target{}}
	w.disk.rows = map[string][]byte{}
	for i := range sources {
		w.sources = append(w.sources, &source{pid: kit.PID{ID: fmt.Sprint("source", i)}})
	}
	w.restart()
	return w
}

// restart loses all that is not on the disk.
func (w *world) restart() {
	stored, err := replay(w.disk.history)
	require.NoError(w.t, err)
	id := identity{actor: testActor, incarnation: 99, firstTurn: w.random.Uint64(), ended: func(uint64) bool { return false }}
	w.core = newCore(id, w.limits, stored, w.now)
	w.core.inputs, w.writes, w.tasks = []string{testInput}, nil, nil
	for _, s := range w.sources {
		s.upTo = 0
	}
}

// publish adds a message to a source, in so many chunks.
func (w *world) publish(from int, key, payload string, chunks int) {
	s, r := w.sources[from], router{shards: []names.Topic{testActor.Shard(0)}, input: testInput}
	uuid := fmt.Append(nil, from, "-", len(s.entries))
	for i := range chunks {
		metadata := records.Encode(&pb.Metadata{
			PartitionKey: []byte(key), PublishTime: w.now, ChunkedMessage: uuid, ChunkCount: int32(chunks), ChunkIndex: int32(i),
			SchemaVersion: schema.Number(3).Bytes(),
		})
		body := append(binary.BigEndian.AppendUint32(nil, uint32(len(metadata))), metadata...)
		id := entry.ID{Ledger: int64(from + 1), Entry: int64(len(s.entries))}
		routed := r.route(id, wire.Seal(append(body, payload[i*len(payload)/chunks:(i+1)*len(payload)/chunks]...)))
		s.entries = append(s.entries, topics.Forwarded{Sequence: topics.Sequence{Entry: id.Entry}, Data: routed[0].Data})
	}
}

// forward sends up to n new entries of a source, after some that it repeats.
func (w *world) forward(from, n, repeat int) {
	if s := w.sources[from]; s.upTo == 0 && s.confirmed < len(s.entries) {
		s.upTo = min(s.confirmed+n, len(s.entries))
		request := topics.Forward{Source: topics.Source{Incarnation: uint64(from + 1)}, Entries: s.entries[max(s.confirmed-repeat, 0):s.upTo]}
		w.core.handle(request, s.pid, w.now)
	}
}

func (w *world) join(window int) kit.PID {
	w.workers++
	pid := kit.PID{ID: fmt.Sprint("worker", w.workers)}
	w.core.handle(Join{Worker: pid, Window: window}, kit.PID{}, w.now)
	return pid
}

func (w *world) answer(i int, handle func(*work.Turn) *work.Result) {
	turn := w.turns[i]
	w.turns = slices.Delete(w.turns, i, i+1)
	result := handle(turn.Turn)
	result.Turn = turn.Id
	w.core.handle(Results{Worker: turn.worker, Frame: FrameOf(result)}, kit.PID{}, w.now)
}

// flush does what the actor's does.
func (w *world) flush() {
	w.core.tick(w.now)
	w.perform()
	w.writes = append(w.writes, w.core.takeWrites()...)
}

func (w *world) land() {
	write := w.writes[0]
	w.writes = w.writes[1:]
	w.disk.apply(write.Write)
	w.core.landed(write, w.now)
	w.perform()
}

func (w *world) advance(i int) {
	task := w.tasks[i]
	w.tasks = slices.Delete(w.tasks, i, i+1)
	if then := task(); then != nil {
		w.tasks = append(w.tasks, func() func() {
			then()
			return nil
		})
	}
	w.perform()
}

func (w *world) perform() {
	for _, e := range w.core.takeEffects() {
		switch e := e.(type) {
		case send:
			w.receive(e)
		case load:
			w.tasks = append(w.tasks, func() func() {
				founds, err := e.perform(&w.disk)
				require.NoError(w.t, err)
				return func() { w.core.loaded(e.wanted, founds[:1+w.random.IntN(len(founds))], w.now) }
			})
		case scan:
			w.tasks = append(w.tasks, func() func() {
				page, err := e.perform(w.t.Context(), &w.disk)
				require.NoError(w.t, err)
				return func() { w.core.scanned(page.due, page.next) }
			})
		case emit:
			w.tasks = append(w.tasks, func() func() {
				err := sendOut(w.t.Context(), w, &w.disk, w, testActor, e.outgoing)
				if err != nil {
					require.ErrorIs(w.t, err, errRefused)
				}
				return func() { w.core.emitted(e.outgoing, err, w.now) }
			})
		}
	}
}

func (w *world) receive(letter send) {
	if trial, ok := letter.Message.(Trial); ok && !w.holdTrials {
		w.core.handle(Trying{Worker: letter.To, Turn: trial.Turn}, kit.PID{}, w.now)
		letter.Message = Turns{Frame: trial.Frame, Count: 1}
	}
	if turns, ok := letter.Message.(Turns); ok {
		var frame work.FromNode
		require.NoError(w.t, frame.UnmarshalVT(turns.Frame))
		for _, turn := range frame.Turns {
			w.turns = append(w.turns, offered{letter.To, turn})
		}
	}
	for _, s := range w.sources {
		if s.pid == letter.To {
			if letter.Message == (kit.Done{}) {
				s.confirmed = s.upTo
			}
			s.upTo = 0
		}
	}
}

var errRefused = errors.New("the topic is over its quota")

func (*world) Schemas(names.Topic) (schema.History, uint64) { return nil, 0 }

// Try takes emits as topics do.
func (w *world) Try(_ context.Context, messages []forward.Message) error {
	for _, m := range messages {
		if w.refuses != nil && w.refuses(m.To.Local) {
			return errRefused
		}
		if w.targets[m.To.Local] == nil {
			w.targets[m.To.Local] = &target{marks: topics.Marks{}}
		}
		to := w.targets[m.To.Local]
		if _, mark := to.marks.Fresh(topics.Forward{Entries: []topics.Forwarded{m.Forwarded}}); mark != nil {
			to.marks.Put(mark)
			to.entries = append(to.entries, m.Data)
		}
	}
	return nil
}

// messages returns what a topic has been sent, with chunks joined.
func (w *world) messages(topic string) (list []wire.Single) {
	if w.targets[topic] == nil {
		return nil
	}
	var chunks [][]byte
	for _, data := range w.targets[topic].entries {
		var m pb.Metadata
		_, err := wire.Open(data, &m)
		require.NoError(w.t, err)
		if chunks = append(chunks, data); m.ChunkIndex+1 >= m.ChunkCount {
			singles, err := wire.Unpack(chunks...)
			require.NoError(w.t, err)
			list, chunks = append(list, singles...), nil
		}
	}
	return list
}

// quiesce runs all but the workers and the clock, until nothing is left to do.
func (w *world) quiesce() {
	for round := 0; ; round++ {
		require.Less(w.t, round, 10_000, "the shard never comes to rest")
		for i := range w.sources {
			w.forward(i, 1000, 0)
		}
		if w.flush(); len(w.writes)+len(w.tasks) == 0 {
			return
		}
		for len(w.writes) > 0 {
			w.land()
		}
		for len(w.tasks) > 0 {
			w.advance(0)
		}
	}
}

func (w *world) read(key string) work.Key {
	found, err := Read{Key: key}.perform(&w.disk)
	require.NoError(w.t, err)
	return found
}
