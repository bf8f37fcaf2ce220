package shards

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/work"
)

// A wanted key's record is to be read, and the parts of its first message if that has any.
type wanted struct {
	id  keyID
	era int
	// first is nil if the key had no message.
	first *records.Queued
	// row is the record as it is stored, if known is set.
	row   []byte
	known bool

	key *key // not for the reader
}

// A found is what was read for a wanted key.
type found struct {
	record *records.KeyRecord // empty if there is none
	// joined is the first message, if its parts make one. If some are missing,
	// there is no unreadable either.
	joined     *work.Message
	unreadable string
}

// A turn is with a worker.
type turn struct {
	key    *key
	era    int
	worker *worker
	record *records.KeyRecord
	// It has either messages, from the start of the key's queue, or a timer.
	messages int
	timer    *work.Timer
	size     int
	// onTrial is set once it is the only suspect that its worker has.
	onTrial bool
}

func (s *core) startLoad() {
	if s.loading || s.outboxIsFull() || s.heldBytes >= s.turnBytes {
		return
	}
	room := 0
	for _, w := range s.workers {
		room += w.room()
	}
	var list []wanted
	take := func(queue *[]*key) *key {
		k := (*queue)[0]
		(*queue)[0], *queue, k.phase = nil, (*queue)[1:], loading
		w := wanted{id: k.id, era: k.era, key: k}
		w.row, w.known = s.recent.get(k.id)
		if len(k.queue) > 0 {
			w.first = k.queue[0]
		}
		list = append(list, w)
		return k
	}
	if room > 0 && s.trial == nil && len(s.suspects) > 0 {
		s.trial = take(&s.suspects)
	}
	for len(list) < min(room, s.page) && len(s.ready) > 0 {
		take(&s.ready)
	}
	if s.loading = len(list) > 0; s.loading {
		// The first stays first, since a load may stop after one key.
		slices.SortFunc(list[1:], func(a, b wanted) int { return bytes.Compare(a.id[:], b.id[:]) })
		s.do(load{list})
	}
}

// loaded takes what was found for the first of the wanted keys: reading stops at a size.
func (s *core) loaded(list []wanted, founds []found, now int64) {
	s.now, s.loading = now, false
	var unread []*key
	for i, w := range list {
		k := w.key
		switch {
		case k.era != w.era:
			continue
		case i >= len(founds):
			k.phase, unread = ready, append(unread, k)
		case w.first == nil && len(k.queue) > 0:
			// A message that has come meanwhile may have parts, which were not read.
			s.makeReady(k)
		default:
			s.begin(k, founds[i])
		}
		if k.phase != working {
			s.moveOn(k)
		}
	}
	// They keep their place, or one with a high id might never be reached.
	s.ready = slices.Insert(s.ready, 0, unread...)
	s.handOut()
}

// begin gives a key the turn that its record calls for, if any.
func (s *core) begin(k *key, f found) {
	r := f.record
	at := wakeOf(r)
	for _, stale := range k.woken {
		if stale != at {
			s.put(wake{stale, k.id}.row(), nil)
		}
	}
	k.woken = nil
	t := &turn{key: k, era: k.era, record: r, timer: s.timerToFire(k, r)}
	if r.Hold.GetUntil() > s.now || t.timer == nil && len(k.queue) == 0 {
		s.settle(k, at, r.Hold != nil)
		return
	}
	if verdict := r.Hold.GetVerdict(); verdict != nil {
		s.commit(t, &work.Result{Failure: verdict})
		return
	}
	if r.Hold.GetCause() == lossCause && k.losses < suspectAfter {
		// It was out of memory meanwhile. Among the others, it would get a suspect blamed.
		k.losses = suspectAfter
		s.makeReady(k)
		return
	}
	offer := &work.Turn{Shard: uint32(s.index), State: r.State, Timer: t.timer, Failures: r.Hold.GetFailures()}
	if t.timer == nil {
		first := k.queue[0]
		if r.Key = first.Message.Key; s.setAside(t, first, f) {
			return
		}
		offer.Messages = []*work.Message{f.joined}
		if first.Parts == nil {
			offer.Messages = s.batch(k, r)
		}
	}
	if t.worker = s.leastBusy(); t.worker == nil {
		s.makeReady(k)
		return
	}
	s.lastTurn++
	offer.Id, offer.Key = s.lastTurn, r.Key
	t.messages, t.size, k.phase = len(offer.Messages), r.SizeVT()+f.joined.SizeVT(), working
	s.turns[offer.Id], s.heldBytes = t, s.heldBytes+t.size
	t.worker.turns++
	if s.trial == k {
		frame := records.Encode(&work.FromNode{Turns: []*work.Turn{offer}})
		s.do(send{To: t.worker.pid, Message: Trial{Shard: s.index, Turn: offer.Id, Frame: frame}})
	} else {
		t.worker.offers = append(t.worker.offers, offer)
	}
}

// timerToFire lets a message go first if it was published before the timer was
// due, as it would have with workers that kept up. What has failed stays first.
func (s *core) timerToFire(k *key, r *records.KeyRecord) *work.Timer {
	if r.Hold != nil {
		if i := slices.IndexFunc(r.Timers, func(t *work.Timer) bool { return t.Name == r.Hold.Timer }); i >= 0 {
			return r.Timers[i]
		}
		return nil
	}
	if len(r.Timers) > 0 && r.Timers[0].Due <= s.now && (len(k.queue) == 0 || s.timerPrecedes(r, k.queue[0])) {
		return r.Timers[0]
	}
	return nil
}

func (s *core) timerPrecedes(r *records.KeyRecord, q *records.Queued) bool {
	return len(r.Timers) > 0 && r.Timers[0].Due <= min(s.now, q.Message.PublishTime)
}

func (s *core) batch(k *key, r *records.KeyRecord) []*work.Message {
	most := s.batchMessages
	if k.careful || k.losses >= suspectAfter {
		most = 1
	}
	messages, size := []*work.Message{k.queue[0].Message}, k.queue[0].SizeVT()
	for _, q := range k.queue[1:min(len(k.queue), most)] {
		if size += q.SizeVT(); size > s.batchBytes || q.Parts != nil || s.objection(q) != "" || s.timerPrecedes(r, q) {
			break
		}
		messages = append(messages, q.Message)
	}
	return messages
}

// objection says why no worker can be given a message.
func (s *core) objection(q *records.Queued) string {
	if !s.reads(q.Message.Input) {
		return "the topic is no longer an input of the keyed actor"
	}
	return q.Unreadable
}

// setAside ends a turn at once if its message is not for a worker.
func (s *core) setAside(t *turn, first *records.Queued, f found) bool {
	t.messages = 1
	if first.Parts != nil && f.joined == nil && f.unreadable == "" {
		// Its first chunks came before the subscription, or this last one was sent twice.
		s.commit(t, &work.Result{Done: 1})
		return true
	}
	cause := cmp.Or(s.objection(first), f.unreadable)
	if cause != "" {
		s.commit(t, &work.Result{Failure: s.giveUp(t, cause)})
	}
	return cause != ""
}
