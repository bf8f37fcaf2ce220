package shards

import (
	"maps"
	"slices"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/work"
)

const (
	// maxFrame is where a frame of turns is cut.
	maxFrame = 1 << 20
	// lossPause holds a key whose trial has killed a worker, in milliseconds.
	lossPause = 1000
	lossCause = "workers keep dying while they handle it"
)

type worker struct {
	pid           kit.PID
	window, turns int
	draining      bool
	offers        []*work.Turn // not yet sent
}

func (w *worker) room() int {
	if w.draining {
		return 0
	}
	return w.window - w.turns
}

func (s *core) worker(pid kit.PID) *worker {
	if i := slices.IndexFunc(s.workers, func(w *worker) bool { return w.pid == pid }); i >= 0 {
		return s.workers[i]
	}
	return nil
}

func (s *core) join(msg Join) {
	if s.worker(msg.Worker) == nil {
		s.workers = append(s.workers, &worker{pid: msg.Worker, window: msg.Window})
		s.do(watch{msg.Worker})
	}
}

// leastBusy returns nil if no worker has room. Equals take turns.
func (s *core) leastBusy() (best *worker) {
	for i := range s.workers {
		w := s.workers[(s.lastTurn+uint64(i))%uint64(len(s.workers))]
		if w.room() > 0 && (best == nil || w.turns < best.turns) {
			best = w
		}
	}
	return best
}

func (s *core) handOut() {
	for _, w := range s.workers {
		for rest := w.offers; len(rest) > 0; {
			n, size := 0, 0
			for ; n < len(rest) && size < maxFrame; n++ {
				size += rest[n].SizeVT()
			}
			s.do(send{To: w.pid, Message: Turns{Frame: records.Encode(&work.FromNode{Turns: rest[:n]}), Count: n}})
			rest = rest[n:]
		}
		w.offers = nil
	}
}

// takeBack ends a turn, and reports whether it still counts.
func (s *core) takeBack(id uint64) bool {
	t := s.turns[id]
	delete(s.turns, id)
	s.heldBytes -= t.size
	t.worker.turns--
	if t.key.era != t.era {
		return false
	}
	s.moveOn(t.key)
	return true
}

func (s *core) results(msg Results) {
	for _, result := range msg.Frame.results {
		if t := s.turns[result.Turn]; t != nil && t.worker.pid == msg.Worker && s.takeBack(result.Turn) {
			t.key.losses = 0
			s.commit(t, result)
		}
	}
	if w := s.worker(msg.Worker); w != nil && w.draining {
		s.drain(w.pid)
	}
}

func (s *core) drain(pid kit.PID) {
	if w := s.worker(pid); w != nil {
		if w.draining = true; w.turns > 0 {
			return
		}
		s.lose(pid)
		s.do(unwatch{pid})
	}
	s.answer(pid, Drained{Shard: s.index})
}

// lose gives a worker's turns to others. Only a trial counts as an attempt,
// since any of the rest may be innocent.
func (s *core) lose(pid kit.PID) {
	for _, id := range slices.Sorted(maps.Keys(s.turns)) {
		switch t := s.turns[id]; {
		case t.worker.pid != pid || !s.takeBack(id):
		case t.onTrial:
			s.commit(t, &work.Result{Failure: &work.Failure{Cause: lossCause, RetryAfter: lossPause}})
		default:
			t.key.losses++
			s.makeReady(t.key)
		}
	}
	s.workers = slices.DeleteFunc(s.workers, func(w *worker) bool { return w.pid == pid })
}
