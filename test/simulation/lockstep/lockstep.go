// Package lockstep runs goroutines one at a time, in an order that a seed decides.
//
// It takes over the four choices that Go leaves to chance: which goroutine runs
// next, which of a select's ready cases is taken, which of two timers that are due
// together fires first, and the order of a map. Package weave routes a program's
// use of these through here, and testing/synctest gives the clock.
//
// Goroutines that woven code did not start, such as Pebble's, run freely. They
// must not call woven code that locks, waits or ranges over a map.
package lockstep

import (
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sync"
	"testing/synctest"
	"time"
	"unsafe"
)

const (
	// maxSteps ends a run whose goroutines keep each other busy for ever.
	maxSteps = 5_000_000
	// maxIdle ends a run whose goroutines all wait. synctest then names them.
	maxIdle = 10 * time.Minute
	// One chance to be interrupted in interruptOdds is taken.
	interruptOdds = 16
)

// woven is set by the linker.
var woven string

// Woven reports whether package weave has built this program.
func Woven() bool { return woven != "" }

// A Process is a group of goroutines. A new one joins that of its starter.
type Process struct {
	// Paused keeps its goroutines from running.
	Paused bool
	// Stall, if set, says for how long a goroutine is interrupted.
	Stall func() time.Duration
	// Writing, if set, is called before each write to Pebble, and Synced after
	// each that was to be durable.
	Writing, Synced func()
}

// Do runs fn as a part of the process.
func (p *Process) Do(fn func()) {
	t := run.current
	defer func(before *Process) { t.process = before }(t.process)
	t.process = p
	fn()
}

// A task is a goroutine that runs only while it has the turn.
type task struct {
	id      int
	process *Process
	turn    chan struct{}
	locks   int // that it holds
}

type scheduler struct {
	name    string
	rng     *rand.Rand
	current *task // nil while none has the turn
	changed chan struct{}
	trace   Trace

	tasks     int
	deadlines map[int64]bool
	phases    map[int64]bool // of tickers
	pointers  map[unsafe.Pointer]uint64

	mu    sync.Mutex
	ready []*task
	live  int
}

// run is the one under way, or nil.
var run *scheduler

// A Trace sums up a run. Two that differ in any step have different digests.
type Trace struct {
	Steps  int
	Digest uint64
}

func (t *Trace) add(n uint64) {
	const prime = 1099511628211
	t.Digest = (t.Digest^n)*prime + t.Digest>>32
}

// Note adds text to the digest.
func Note(text string) {
	for _, b := range []byte(text) {
		run.trace.add(uint64(b))
	}
}

// SoFar returns the trace up to now.
func SoFar() Trace { return run.trace }

// Rand returns the run's only source of chance.
func Rand() *rand.Rand { return run.rng }

// Run runs main and all that it starts, to their end. Call it in a synctest bubble,
// and in no two at once. A panic is prefixed with name.
func Run(name string, seed uint64, main func()) {
	s := &scheduler{
		name: name, rng: rand.New(rand.NewPCG(seed, 0)), changed: make(chan struct{}, 1), current: &task{process: &Process{}},
		deadlines: map[int64]bool{}, phases: map[int64]bool{}, pointers: map[unsafe.Pointer]uint64{},
	}
	run = s
	defer func() { run = nil }()
	go Task(main)()
	s.release()
	for {
		// After this, whatever the last step has woken is among the ready.
		synctest.Wait()
		if t := s.choose(); t != nil {
			s.current = t
			t.turn <- struct{}{}
		} else if s.live == 0 || !s.awaitChange() {
			return
		}
	}
}

// choose returns nil if none is ready, or if one keeps the turn while it waits in
// code that is not woven.
func (s *scheduler) choose() *task {
	if s.current != nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	able := 0
	for _, t := range s.ready {
		if !t.process.Paused {
			able++
		}
	}
	if able == 0 {
		return nil
	}
	slices.SortFunc(s.ready, func(a, b *task) int { return a.id - b.id })
	i := s.rng.IntN(len(s.ready))
	for s.ready[i].process.Paused {
		i = (i + 1) % len(s.ready)
	}
	t := s.ready[i]
	s.ready = slices.Delete(s.ready, i, i+1)
	if s.trace.Steps++; s.trace.Steps > maxSteps {
		panic(s.name + ": the run does not end")
	}
	s.trace.add(uint64(t.id))
	s.trace.add(uint64(time.Now().UnixNano()))
	return t
}

// awaitChange lets time pass.
func (s *scheduler) awaitChange() bool {
	select {
	case <-s.changed:
	default:
	}
	select {
	case <-s.changed:
		return true
	case <-time.After(maxIdle):
		return false
	}
}

func (s *scheduler) notify() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// release gives up the turn, and returns who had it.
func (s *scheduler) release() *task {
	t := s.current
	s.current = nil
	s.notify()
	return t
}

// resume waits for t's next turn.
func (s *scheduler) resume(t *task) {
	s.mu.Lock()
	s.ready = append(s.ready, t)
	s.mu.Unlock()
	s.notify()
	<-t.turn
}

// interrupt may let others run first. A goroutine that holds a lock goes on, so
// none ever waits for one, which synctest would take for work.
func (s *scheduler) interrupt() {
	t := s.current
	if t.locks > 0 || s.rng.IntN(interruptOdds) > 0 {
		return
	}
	if t.process.Stall != nil {
		if d := t.process.Stall(); d > 0 {
			Sleep(d)
			return
		}
	}
	s.resume(s.release())
}

// task numbers a goroutine before it starts, while there is an order to do so in.
func (s *scheduler) task() *task {
	s.tasks++
	return &task{id: s.tasks, process: s.current.process, turn: make(chan struct{}, 1)}
}

func (s *scheduler) perform(t *task, fn func()) {
	s.mu.Lock()
	s.live++
	s.mu.Unlock()
	s.resume(t)
	defer func() {
		if cause := recover(); cause != nil {
			panic(fmt.Sprintf("%s: %v\n%s", s.name, cause, debug.Stack()))
		}
		s.mu.Lock()
		s.live--
		s.mu.Unlock()
		s.release()
	}()
	fn()
}

// Alone runs fn outside any process, and lets no other goroutine run unless it waits.
func Alone(fn func()) {
	t := run.current
	t.locks++
	defer func() { t.locks-- }()
	new(Process).Do(fn)
}

// Settle keeps the turn until the goroutines that run freely have nothing left to do.
func Settle() { time.Sleep(time.Nanosecond) }
