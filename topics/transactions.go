package topics

import (
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/txn"
)

const (
	// maxOpenTxns is the most transactions that one topic takes part in at once.
	maxOpenTxns = 10_000
	// inquiryPause is how long after a transaction's deadline the topic asks its
	// coordinator about it, and the least time between two rounds of that.
	inquiryPause = 10 * time.Second
)

// Enlist comes from a coordinator, and lets a transaction send to the topic or, if
// Subscription is set, ack on that. It is answered with kit.Done, and may be repeated.
type Enlist struct {
	Txn          txn.ID
	Deadline     int64 // Unix milliseconds
	Subscription string
}

// Conclude comes from a coordinator that has durably decided. It is answered with
// kit.Done once the topic and its subscriptions have stored the outcome, and may be
// repeated.
type Conclude struct {
	Txn    txn.ID
	Commit bool
}

// disowned says that a coordinator has nothing more to tell of these transactions.
// It has told every topic that it knows of, so an Enlist must have come too late.
type disowned struct{ txns []txn.ID }

// An ending is the time from a Conclude until the subscriptions have stored it.
// Nothing of it is stored, since the coordinator repeats what was not answered.
type ending struct {
	commit   bool
	awaited  []uint64 // subscriptions
	replyTos []kit.PID
}

type transactions struct {
	endings map[txn.ID]*ending
	// inquireAt is no later than the next inquiry, in Unix milliseconds; 0 if never.
	inquireAt int64
}

func (t *core) recordTxn(id txn.ID, event *records.TopicTxnEvent) {
	event.Txn = id.Record()
	t.record(&records.TopicEvent{Event: &records.TopicEvent_Txn{Txn: event}})
}

func (t *core) enlist(msg Enlist, sender kit.PID) *fault.Error {
	sh := t.txns.open[msg.Txn]
	switch {
	case !t.persistent():
		return t.errNotPersistent("take part in a transaction")
	case t.geo.need > 0 && msg.Subscription == "":
		return ErrSynchronousTxn
	case t.endings[msg.Txn] != nil:
		return fault.New(fault.TxnEnded, "transaction %s has ended; use a new one", msg.Txn)
	case sh == nil && len(t.txns.open) >= maxOpenTxns:
		return fault.New(fault.NotAllowed, "%s is in the limit of %d open transactions; end some", t.ref.Name, maxOpenTxns)
	}
	enlisted, known := &records.TxnEnlisted{Deadline: msg.Deadline}, sh != nil && sh.sends
	if msg.Subscription != "" {
		sub, err := t.find(msg.Subscription)
		if err != nil {
			return err
		}
		if !sub.durable {
			return fault.New(fault.NotAllowed, "subscription %q of %s is not durable; ack in transactions on one that is", sub.name, t.ref.Name)
		}
		enlisted.Subscription, known = sub.id, sh != nil && slices.Contains(sh.subscriptions, sub.id)
		t.then(func() { t.brief(sub.id, msg.Txn) })
	}
	if !known {
		t.recordTxn(msg.Txn, &records.TopicTxnEvent{Event: &records.TopicTxnEvent_Enlisted{Enlisted: enlisted}})
		t.inquireAt = millis.Earlier(t.inquireAt, msg.Deadline+inquiryPause.Milliseconds())
	}
	t.answer(sender, kit.Done{})
	return nil
}

// brief tells a subscription's dispatcher where a transaction stands, if that concerns it.
func (t *core) brief(subscription uint64, id txn.ID) {
	switch sh, e := t.txns.open[id], t.endings[id]; {
	case e != nil && slices.Contains(e.awaited, subscription):
		t.do(forward{subscription, dispatchers.Conclude{Txn: id, Commit: e.commit}})
	case e == nil && sh != nil && slices.Contains(sh.subscriptions, subscription):
		t.do(forward{subscription, dispatchers.Enlist{Txn: id}})
	}
}

// briefAll is for a dispatcher that has just started.
func (t *core) briefAll(subscription uint64) {
	for _, id := range txn.Sorted(t.txns.open) {
		t.brief(subscription, id)
	}
}

// lateness returns why a send's transaction, if it has one, cannot take it.
func (t *core) lateness(s *Send) *fault.Error {
	if s.Txn == nil {
		return nil
	}
	if sh := t.txns.open[*s.Txn]; sh != nil && sh.sends && t.endings[*s.Txn] == nil {
		return nil
	}
	return fault.New(fault.NotAllowed, "send to %s in transaction %s: it has ended, or the topic was not added to it; use a new transaction", t.ref.Name, *s.Txn)
}

// written follows the add of s.
func (t *core) written(s *Send) {
	if s.Txn != nil {
		last := t.next.entries[len(t.next.entries)-1].Position
		t.recordTxn(*s.Txn, &records.TopicTxnEvent{Event: &records.TopicTxnEvent_Written{Written: uint64(last)}})
	}
}

func (t *core) conclude(msg Conclude, sender kit.PID) {
	sh := t.txns.open[msg.Txn]
	if sh == nil {
		t.answer(sender, kit.Done{})
		return
	}
	if e := t.endings[msg.Txn]; e != nil {
		e.replyTos = append(e.replyTos, sender)
		return
	}
	t.do(step{"topic told of an outcome", msg.Txn})
	if t.endings == nil {
		t.endings = map[txn.ID]*ending{}
	}
	e := &ending{commit: msg.Commit, replyTos: []kit.PID{sender}}
	t.endings[msg.Txn] = e
	for _, subscription := range sh.subscriptions {
		if t.subscriptions.byID[subscription] != nil {
			e.awaited = append(e.awaited, subscription)
			t.brief(subscription, msg.Txn)
		}
	}
	t.finishEnding(msg.Txn)
}

func (t *core) concluded(msg dispatchers.Concluded) {
	if e := t.endings[msg.Txn]; e != nil && slices.Contains(e.awaited, msg.Subscription) {
		t.do(step{"pending acks concluded", msg.Txn})
		e.awaited = slices.DeleteFunc(e.awaited, func(id uint64) bool { return id == msg.Subscription })
		t.finishEnding(msg.Txn)
	}
}

// excuse stops waiting for a subscription that has been deleted.
func (t *core) excuse(subscription uint64) {
	for _, id := range txn.Sorted(t.endings) {
		t.concluded(dispatchers.Concluded{Subscription: subscription, Txn: id})
	}
}

func (t *core) finishEnding(id txn.ID) {
	e := t.endings[id]
	// The last write of a topic that is stopping must stay its last.
	if len(e.awaited) > 0 || t.retirement != nil && t.retirement.finished {
		return
	}
	delete(t.endings, id)
	if p := &t.patrol; p.any() && !e.commit && len(t.txns.open[id].subscriptions) > 0 {
		// A round may have spared its acks. Consumers get one more chance at those messages.
		p.due = millis.Earlier(p.due, t.now.Add(t.SweepInterval).UnixMilli())
	}
	t.recordTxn(id, &records.TopicTxnEvent{Event: &records.TopicTxnEvent_Concluded{Concluded: e.commit}})
	t.then(func() { t.do(step{"topic stored an outcome", id}) })
	for _, to := range e.replyTos {
		t.answer(to, kit.Done{})
	}
	if len(t.txns.open) == 0 {
		t.inquireAt = 0
	}
	t.sweepSoon()
}

// planInquiry finds when to ask about the open transactions, and returns those that are overdue.
func (t *core) planInquiry() (overdue []txn.ID) {
	now, pause := t.now.UnixMilli(), inquiryPause.Milliseconds()
	t.inquireAt = 0
	for _, id := range txn.Sorted(t.txns.open) {
		at := t.txns.open[id].deadline + pause
		if at <= now {
			overdue = append(overdue, id)
		}
		t.inquireAt = millis.Earlier(t.inquireAt, max(at, now+pause))
	}
	return overdue
}

// inquireIfDue keeps a transaction from holding the topic up for ever. The topic
// cannot end one by its own clock, since the coordinator may have committed it.
func (t *core) inquireIfDue() {
	if t.inquireAt == 0 || t.inquireAt > t.now.UnixMilli() {
		return
	}
	if overdue := t.planInquiry(); len(overdue) > 0 && t.use() == nil {
		t.do(inquire{overdue})
	}
}

func (t *core) abortDisowned(msg disowned) {
	for _, id := range msg.txns {
		if t.retirement == nil {
			t.conclude(Conclude{Txn: id}, kit.PID{})
		}
	}
}
