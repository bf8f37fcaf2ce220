package shards

import (
	"math"
	"slices"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/forward"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/topics"
)

// limits bound a shard's memory. Each can be passed by one request or one turn.
type limits struct {
	// A full inbox holds forwarders back, and the backlog stays in the inputs.
	// A full outbox stops turns.
	boxMessages, boxBytes int
	// No more turns begin while those that are out hold turnBytes of records.
	turnBytes int
	// recentBytes of the rows that were written last stay in memory.
	recentBytes int
	// page is how many keys are read, or woken, at once.
	page int
	// A turn has up to this many messages and bytes, or one larger message.
	batchMessages, batchBytes int
}

var defaultLimits = limits{
	boxMessages: 16_384, boxBytes: 4 << 20, turnBytes: 4 << 20, recentBytes: 512 << 10,
	page: 512, batchMessages: 64, batchBytes: 256 << 10,
}

// An identity is what a core is told of itself.
type identity struct {
	actor       names.Keyed
	index       int
	incarnation uint64
	// firstTurn is random, so that no result fits a turn of another life.
	firstTurn uint64
	ended     func(incarnation uint64) bool
}

// core is one shard. Its state is ahead of the disk. Times are Unix milliseconds.
//
// Invariant: each durable message of the inbox is in its key's queue, and a key
// whose record is being read has no write on its way.
type core struct {
	identity
	limits
	*state
	now int64
	// inputs are the full names of the topics that the actor reads.
	inputs []string

	next    write
	writes  []write
	effects []effect

	waiting []waitingForward

	keys            map[keyID]*key
	ready, suspects []*key
	trial           *key // the suspect that has its turn
	loading         bool
	recent          recent
	// unseen is at or before every wake that has not reached its key.
	unseen   wake
	scanning bool

	workers   []*worker
	turns     map[uint64]*turn
	lastTurn  uint64
	heldBytes int
	lastCause string

	// durable is the last number that the outbox may send.
	durable uint64
	// couriers are by target, and so are those of them that are blocked.
	couriers, blocked map[string]*courier
	due, resting      []*courier
	sends             int
}

func newCore(id identity, l limits, stored *state, now int64) *core {
	s := &core{
		identity: id, limits: l, state: stored, now: now,
		keys: map[keyID]*key{}, turns: map[uint64]*turn{}, lastTurn: id.firstTurn,
		couriers: map[string]*courier{}, blocked: map[string]*courier{},
	}
	s.release(stored.outgoing())
	s.enqueue(stored.queued())
	return s
}

// An effect is something that the core asks its actor to do.
type effect interface{ isEffect() }

type (
	send    kit.Letter
	watch   struct{ worker kit.PID }
	unwatch struct{ worker kit.PID }
	// load reads records, and is answered with loaded.
	load struct{ wanted []wanted }
	// scan reads up to limit wakes that are due by now, and is answered with scanned.
	scan struct {
		from  wake
		now   int64
		limit int
	}
	// emit sends the start of one target's queue, and is answered with emitted.
	emit struct{ outgoing []*records.Outgoing }
	// warn logs a target that stays blocked.
	warn forward.Blockage
)

func (send) isEffect()    {}
func (watch) isEffect()   {}
func (unwatch) isEffect() {}
func (load) isEffect()    {}
func (scan) isEffect()    {}
func (emit) isEffect()    {}
func (warn) isEffect()    {}

func (s *core) do(e effect) { s.effects = append(s.effects, e) }

// answer sends msg once all changes so far are durable.
func (s *core) answer(to kit.PID, msg any) { s.then(func() { s.do(send{To: to, Message: msg}) }) }

func (s *core) takeEffects() []effect {
	effects := s.effects
	s.effects = nil
	return effects
}

// handle takes a message, and who waits for its answer.
func (s *core) handle(msg any, sender kit.PID, now int64) {
	s.now = now
	switch msg := msg.(type) {
	case topics.Forward:
		s.await(msg, sender)
	case Results:
		s.results(msg)
	case Trying:
		if t := s.turns[msg.Turn]; t != nil && t.worker.pid == msg.Worker {
			t.onTrial = true
		}
	case Join:
		s.join(msg)
	case Drain:
		s.drain(msg.Worker)
	case kit.Terminated:
		s.lose(msg.Who)
	case Reset:
		s.reset(idOf(msg.Key))
		s.answer(sender, kit.Done{})
	default:
		s.do(send{To: sender, Message: fault.New(fault.Unsupported, "a keyed actor's shard does not take %T", msg)})
	}
}

// tick begins whatever can begin.
func (s *core) tick(now int64) {
	s.now = now
	s.admit()
	s.startScan()
	s.startLoad()
	s.startEmits()
}

// wakeAt returns when tick next has work, though nothing else happens.
func (s *core) wakeAt() int64 {
	at := int64(math.MaxInt64)
	if s.canScan() {
		at = s.unseen.at
	}
	if len(s.waiting) > 0 {
		at = min(at, s.waiting[0].until)
	}
	for _, c := range s.resting {
		at = min(at, c.retryAt)
	}
	return at
}

func (s *core) status() Status {
	status := Status{Workers: len(s.workers), Turns: len(s.turns), Inbox: len(s.inbox), Outbox: s.outboxSize.messages, Cause: s.lastCause, Blocked: s.blockages()}
	if len(s.blocked) > 0 && s.outboxIsFull() {
		status.Cause = "no turn begins while the outbox is full; mend the blocked topics"
	}
	for _, k := range s.keys {
		if k.phase == held {
			status.Held++
		}
	}
	return status
}

func (s *core) reads(input string) bool { return slices.Contains(s.inputs, input) }
