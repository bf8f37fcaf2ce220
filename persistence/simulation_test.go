package persistence

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/test/powercut"
)

// A world is keepers that share logs over a bad network. Any of them may claim
// at any time, and lose its power. It trims all that they have called durable.
type world struct {
	t       *testing.T
	rng     *rand.Rand
	keepers []*simKeeper
	logs    map[uint32]*simLog
	writes  uint64
	events  map[string]int
}

// A simLog is the truth about one bundle.
type simLog struct {
	memChain
	w      *world
	bundle names.Bundle
	parent *simLog
	late   []func() error // appends that have timed out, and may yet arrive
	// confirmed has the keys whose writers were told so, by sequence.
	confirmed map[uint64]string
}

func (l *simLog) Append(ctx context.Context, after uint64, data []byte) error {
	store := func() error { return l.memChain.Append(ctx, after, data) }
	switch l.w.rng.IntN(8) {
	case 0:
		l.late = append(l.late, store)
	case 1:
		_ = store()
	case 2:
		l.deliverLate()
	default:
		return store()
	}
	return errTimeout
}

func (l *simLog) deliverLate() {
	if len(l.late) > 0 && l.late[len(l.late)-1-l.w.rng.IntN(min(len(l.late), 2))]() == nil {
		l.w.events["late record"]++
	}
}

func (l *simLog) Get(ctx context.Context, sequence uint64) ([]byte, error) {
	switch l.w.rng.IntN(8) {
	case 0:
		return nil, errTimeout
	case 1:
		return nil, ErrNoRecord
	}
	return l.memChain.Get(ctx, sequence)
}

// at returns what a copy of b holds after the given records of this log.
func (l *simLog) at(sequence uint64, b names.Bundle) map[string]string {
	all := map[string]string{}
	if l.parent != nil {
		all = l.parent.at(l.parent.end(), b)
	}
	for _, data := range l.records[:sequence] {
		_, frame, err := decodeRecord(data)
		require.NoError(l.w.t, err)
		if len(frame) > 0 {
			require.NoError(l.w.t, frame.each(func(_ opKind, k, value []byte) error {
				require.NotContains(l.w.t, all, string(k), "a frame is in the log twice")
				if b.Range.Contains(parseTopicKey(k).Hash) {
					all[string(k)] = string(value)
				}
				return nil
			}))
		}
	}
	return all
}

type simKeeper struct {
	name     string
	disk     *powercut.Disk
	store    *Store
	replicas map[uint32]*Replica
	owns     map[uint32]bool
	flushed  map[uint32]uint64

	mu   sync.Mutex
	cuts []*vfs.MemFS // the disk before each write of the present step
	cut  vfs.CrashCloneCfg
}

func (w *world) boot(k *simKeeper, disk *vfs.MemFS) {
	k.disk, k.replicas, k.owns = powercut.On(disk), map[uint32]*Replica{}, map[uint32]bool{}
	var err error
	k.store, err = Open(options(errorfs.Wrap(k.disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.cut.RNG != nil && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			k.cuts = append(k.cuts, k.disk.CrashClone(k.cut))
		}
		return nil
	}))))
	require.NoError(w.t, err)
	w.load(k)
}

func (w *world) load(k *simKeeper) {
	for _, m := range w.check(k.store) {
		require.GreaterOrEqual(w.t, m.Sequence, k.flushed[m.Bundle.Number], "a flushed record is lost")
		if k.replicas[m.Bundle.Number] == nil {
			k.replicas[m.Bundle.Number] = k.store.Replica(m, w.logs[m.Bundle.Number])
		}
	}
}

// check holds of a store at any moment, and after any crash.
func (w *world) check(store *Store) []Mark {
	whole, marked, err := store.Copies()
	require.NoError(w.t, err)
	for _, m := range whole {
		require.Equal(w.t, w.logs[m.Bundle.Number].at(m.Sequence, m.Bundle), contents(w.t, store, m.Bundle), "a copy is no prefix of its log")
		require.False(w.t, slices.ContainsFunc(marked, m.Bundle.Overlaps), "marks overlap")
		marked = append(marked, m.Bundle)
	}
	var covered uint32
	for _, b := range marked {
		covered += b.Range.Hi - b.Range.Lo
	}
	require.Contains(w.t, []uint32{bundle.Range.Hi - bundle.Range.Lo, 0}, covered, "a part of the range has no mark")
	return whole
}

// watched runs a step, and then recovers from a power cut before each of its writes.
func (w *world) watched(k *simKeeper, step func()) {
	k.mu.Lock()
	k.cut = w.crashing()
	k.mu.Unlock()
	step()
	synctest.Wait()
	k.mu.Lock()
	cuts := k.cuts
	k.cuts, k.cut = nil, vfs.CrashCloneCfg{}
	k.mu.Unlock()
	for _, disk := range cuts {
		store, err := Open(options(disk))
		require.NoError(w.t, err)
		for _, m := range w.check(store) {
			require.GreaterOrEqual(w.t, m.Sequence, w.logs[m.Bundle.Number].trimmed, "a crash leaves a gap")
		}
		require.NoError(w.t, store.Close())
		w.events["power cut"]++
	}
}

func (w *world) crashing() vfs.CrashCloneCfg {
	return vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * w.rng.IntN(3), RNG: rand.New(rand.NewPCG(w.rng.Uint64(), 0))}
}

func (w *world) write(k *simKeeper, r *Replica, record Record) bool {
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Duration(1+10*w.rng.IntN(3))*time.Millisecond)
	defer cancel()
	before := r.Mark()
	err := r.Write(ctx, record)
	require.NotErrorIs(w.t, err, ErrBroken)
	if k.owns[before.Bundle.Number] = err == nil; errors.Is(err, ErrOvertaken) {
		w.events["overtaken"]++
	}
	if err == nil {
		require.Equal(w.t, k.name, r.Mark().Owner, "a deposed owner has confirmed")
		require.Equal(w.t, before.Sequence+1, r.Mark().Sequence)
	}
	return err == nil
}

func (w *world) claim(k *simKeeper, r *Replica) {
	b := r.Mark().Bundle
	if !w.write(k, r, Record{Claim: k.name}) {
		return
	}
	w.events["claim"]++
	held := contents(w.t, k.store, b)
	for l := w.logs[b.Number]; l != nil; l = l.parent {
		for _, confirmed := range l.confirmed {
			if b.Range.Contains(parseTopicKey([]byte(confirmed)).Hash) {
				require.Contains(w.t, held, confirmed, "a new owner lacks a confirmed frame")
			}
		}
	}
}

func (w *world) publish(k *simKeeper, r *Replica) {
	w.writes++
	b := r.Mark().Bundle
	at := Stream{Topic: names.Key{Namespace: b.Namespace, Hash: b.Range.Lo + w.rng.Uint32N(b.Range.Hi-b.Range.Lo)}}.eventKey(w.writes)
	if l := w.logs[b.Number]; w.write(k, r, Record{Frame: setting(at, []byte(k.name))}) {
		require.NotContains(w.t, l.confirmed, r.Mark().Sequence, "two owners have confirmed one place")
		l.confirmed[r.Mark().Sequence] = string(at)
		w.events["confirmed"]++
	}
}

func (w *world) addLog(b names.Bundle, parent *simLog) {
	if w.logs[b.Number] == nil {
		w.logs[b.Number] = &simLog{w: w, bundle: b, parent: parent, confirmed: map[uint64]string{}}
	}
}

func (w *world) follow(r *Replica) {
	l := w.logs[r.Mark().Bundle.Number]
	for range 1 + w.rng.IntN(6) {
		if sequence := r.Mark().Sequence + w.rng.Uint64N(3); w.rng.IntN(2) == 0 && sequence > 0 && sequence <= l.end() {
			require.NoError(w.t, r.Offer(sequence, l.records[sequence-1]))
		} else if _, err := r.Next(w.t.Context(), true); !errors.Is(err, errTimeout) {
			require.NoError(w.t, err)
		}
	}
}

func (w *world) flush(k *simKeeper) {
	require.NoError(w.t, k.store.Flush())
	for number, r := range k.replicas {
		k.flushed[number] = r.Mark().Sequence
	}
}

func (w *world) trim(l *simLog) {
	floor := l.end()
	for _, k := range w.keepers {
		floor = min(floor, k.flushed[l.bundle.Number])
	}
	if floor > l.trimmed {
		l.trimmed = floor
		w.events["trim"]++
	}
}

func (w *world) recopy(k *simKeeper, b names.Bundle) {
	donor := w.keepers[w.rng.IntN(len(w.keepers))]
	if donor == k || donor.replicas[b.Number] == nil {
		return
	}
	m := copyBundle(w.t, donor.store, k.store, b, func() {})
	k.replicas[b.Number], k.owns[b.Number], k.flushed[b.Number] = k.store.Replica(m, w.logs[b.Number]), false, m.Sequence
	w.events["copy"]++
}

func (w *world) step(sealing bool) {
	k := w.keepers[w.rng.IntN(len(w.keepers))]
	held, _, err := k.store.Copies()
	require.NoError(w.t, err)
	b := held[w.rng.IntN(len(held))].Bundle
	r, l := k.replicas[b.Number], w.logs[b.Number]
	switch roll := w.rng.IntN(100); {
	case roll < 2:
		disk := k.disk.CrashClone(w.crashing())
		require.NoError(w.t, k.store.Close())
		w.boot(k, disk)
		return
	case roll < 5:
		w.watched(k, func() { w.recopy(k, b) })
	case roll < 10:
		w.watched(k, func() { w.flush(k) })
		w.trim(l)
	case roll < 20:
		l.deliverLate()
	case k.owns[b.Number] && sealing && b == bundle:
		w.watched(k, func() { w.write(k, r, Record{Seal: halves(b)}) })
	case k.owns[b.Number]:
		w.publish(k, r)
	case roll < 45:
		w.claim(k, r)
	case sealing && b == bundle:
		w.watched(k, func() { w.follow(r) })
	default:
		w.follow(r)
	}
	if r.Mark().Children != nil {
		delete(k.replicas, b.Number)
		w.load(k)
		w.events["seal"]++
	}
}

func simulate(t *testing.T, seed uint64, events map[string]int) {
	const steps = 200
	w := &world{t: t, rng: rand.New(rand.NewPCG(seed, 0)), logs: map[uint32]*simLog{}, events: events}
	w.addLog(bundle, nil)
	for _, child := range halves(bundle) {
		w.addLog(child, w.logs[bundle.Number])
	}
	for i := range 3 {
		k := &simKeeper{name: strconv.Itoa(i), flushed: map[uint32]uint64{}}
		w.boot(k, vfs.NewCrashableMem())
		defer func() { require.NoError(t, k.store.Close()) }()
		require.NoError(t, k.store.Adopt(Mark{Bundle: bundle}))
		w.load(k)
		w.keepers = append(w.keepers, k)
	}
	for i := range steps {
		w.step(i > steps/2)
	}
	for _, k := range w.keepers {
		w.load(k)
	}
}

func TestRivalKeepersLoseNothingConfirmed(t *testing.T) {
	events := map[string]int{}
	for seed := range uint64(4) {
		t.Run(fmt.Sprintf("seed %d", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { simulate(t, seed, events) })
		})
	}
	t.Log(events)
	for _, event := range []string{"confirmed", "claim", "overtaken", "late record", "trim", "copy", "seal", "power cut"} {
		require.Positive(t, events[event], "the simulation never came to a %s", event)
	}
}
