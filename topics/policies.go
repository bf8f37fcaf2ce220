package topics

import (
	"time"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/policy"
)

// Review comes from the bundle after a change of policies, and is answered with
// Reviewed unless the topic is stopping.
type Review struct{ Version uint64 }

// Reviewed says that the topic's due time will allow for that version's policies.
type Reviewed struct{ Incarnation, Version uint64 }

func (t *core) govern(set policy.Set, now time.Time) {
	t.forgetUnused(set) // A topic that starts under no policies may have rested under some.
	if set.Equal(t.policies) {
		return
	}
	t.policies, t.now = set, now
	t.Deduplication = policy.Deduplication.Or(set, t.defaults.Deduplication)
	t.AutoCreateSubscriptions = policy.AutoSubscriptionCreation.Or(set, policy.SubscriptionCreation{Allow: t.defaults.AutoCreateSubscriptions}).Allow
	t.uploader.rule = policy.OffloadRuleIn(set, t.Archive.Rule)
	t.setRates()
	for _, sub := range t.subscriptions.list {
		t.do(forward{sub.id, t.dispatchSettings(sub)})
	}
	t.patrol.begin(t.limits(), now)
	t.useChanged = true
	t.sweepSoon()
}

func (t *core) dispatchSettings(sub *subscription) dispatchers.Settings {
	s, set := t.Dispatch, t.policies.For(sub.name)
	s.MaxUnackedPerConsumer = policy.MaxUnackedPerConsumer.Or(set, s.MaxUnackedPerConsumer)
	s.MaxUnackedPerSubscription = policy.MaxUnackedPerSubscription.Or(set, s.MaxUnackedPerSubscription)
	s.Throttle = t.outflow(sub)
	s.MaxRedeliveries = policy.DeadLetters.In(set).MaxRedeliveries
	return s
}

// policiesUnsettled reports whether a topic that stops now has yet to work out when
// its policies are next due. unsure says that it does not know its cursors.
func (t *core) policiesUnsettled(unsure bool) bool {
	return !t.patrol.settled() || t.patrol.any() && unsure || t.watchesUse() && (t.useChanged || unsure)
}

// review answers after the write that marks the topic as due until it stops.
func (t *core) review(msg Review) {
	if t.retirement == nil {
		t.answer(t.bundle, Reviewed{Incarnation: t.ref.Key.Incarnation, Version: msg.Version})
	}
}
