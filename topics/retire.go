package topics

import (
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/records"
)

// maxRetirement bounds the wait for consumers to be dismissed, since a
// dispatcher whose cursor is parked would never answer.
const maxRetirement = 10 * time.Second

// A retirement is the time from the decision to stop until the last session has
// had its confirmations. Meanwhile the topic refuses whatever is new.
type retirement struct {
	replyTo  kit.PID
	deadline time.Time
	finished bool
}

func (t *core) terminate(sender kit.PID) *fault.Error {
	if !t.persistent() {
		return t.errNotPersistent("terminate")
	}
	if !t.terminated {
		t.record(&records.TopicEvent{Event: &records.TopicEvent_Terminated{Terminated: true}})
		t.dismissProducers(errTerminated)
	}
	t.then(func() { t.send(sender, t.tail("")) })
	return nil
}

// delete writes a tombstone before the catalog forgets the topic. Otherwise a
// topic that crashed in between could confirm sends that are about to be erased.
func (t *core) delete(force bool, sender kit.PID) *fault.Error {
	if !force && len(t.clients) > 0 {
		return fault.New(fault.InUse, "%s has active producers or consumers; close them, or use force", t.ref.Name)
	}
	if err := t.errBehind(); err != nil && !force {
		return err
	}
	t.record(&records.TopicEvent{Event: &records.TopicEvent_Deleted{Deleted: true}})
	t.retire(sender)
	return nil
}

func (t *core) retire(replyTo kit.PID) {
	t.retirement = &retirement{replyTo: replyTo, deadline: t.now.Add(maxRetirement)}
	t.dismissProducers(t.use())
	for _, sub := range t.subscriptions.list {
		if len(sub.sessions) > 0 {
			t.then(func() { t.do(forward{sub.id, dispatchers.Dismiss{}}) })
		}
	}
	t.finishRetiring()
}

func (t *core) finishRetiring() {
	r := t.retirement
	if r.finished || len(t.clients)+len(t.geo.due) > 0 && t.now.Before(r.deadline) {
		return
	}
	r.finished = true
	for _, sub := range t.subscriptions.list {
		t.evict(sub)
	}
	if t.deleted {
		t.then(func() { t.do(forget{r.replyTo}) })
		return
	}
	for _, sub := range slices.Clone(t.subscriptions.list) {
		if !sub.durable {
			t.drop(sub)
		}
	}
	t.trim()
	due := t.restUntil()
	t.next.due = new(millis.Time(due))
	if t.persistent() {
		t.answer(t.bundle, Resting{Incarnation: t.ref.Key.Incarnation, Until: due})
	}
	t.then(func() { t.do(halt{r.replyTo}) })
}

// restUntil returns when a topic that stops now must next be started, in Unix
// milliseconds; 0 if never.
func (t *core) restUntil() int64 {
	// Any sooner, and the bundle's call could reach the actor that is stopping.
	soonest := t.now.Add(t.SweepInterval).UnixMilli()
	unsure := t.durable.Ledgers.End < t.index.End ||
		slices.ContainsFunc(t.subscriptions.list, func(sub *subscription) bool { return !sub.heard || sub.cutOff })
	if t.working() || unsure && len(t.ledgers) > 0 && t.ledgers[0].closed || t.policiesUnsettled(unsure) {
		return soonest
	}
	if due := millis.Earlier(t.due(), millis.Earlier(t.policyDue, t.patrol.due)); due != 0 {
		return max(due, soonest)
	}
	return 0
}
