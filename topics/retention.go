package topics

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/records"
)

// wholeTopic is the topic's own id in state.unused.
const wholeTopic = 0

// unretained returns how many of the oldest ledgers may go, given how many are
// closed and acked by all. It keeps at least what the retention asks for.
func (t *core) unretained(passed int) int {
	kept := policy.Retention.In(t.policies)
	if kept == (policy.Kept{}) || !t.persistent() {
		return passed
	}
	var size int64
	for _, l := range t.ledgers[:passed] {
		size += l.size
	}
	for i, l := range t.ledgers[:passed] {
		until := l.lastAppend + kept.Time.Duration().Milliseconds()
		if size -= l.size; kept.Time > 0 && until <= t.now.UnixMilli() || kept.MiB > 0 && size >= kept.Bytes() {
			continue
		}
		if kept.Time > 0 {
			t.sweepBy(until)
		}
		return i
	}
	return passed
}

// sweepBy notes that a policy gives the sweep work at a time, in Unix milliseconds.
func (t *core) sweepBy(at int64) { t.policyDue = millis.Earlier(t.policyDue, at) }

// retireUnused deletes the subscriptions, and then the topic, that have gone
// unused for as long as the policies allow. That time counts from the first sweep
// which finds them unused under such a policy, and so never includes a time when
// the node was down and their clients could not stay connected.
func (t *core) retireUnused() {
	if t.useChanged = false; !t.persistent() {
		return
	}
	if after := policy.SubscriptionExpiry.In(t.policies).Duration(); after > 0 {
		for _, sub := range slices.Clone(t.subscriptions.list) {
			// Dead letters wait for an operator, and nothing else keeps them. A replicated
			// subscription may be in use in another cluster.
			spared := names.OwnSubscription(sub.name) || t.replicated(sub) || sub.name == names.DeadLetterSubscription
			if sub.durable && len(sub.sessions) == 0 && !spared && t.unusedFor(sub.id, after) {
				t.drop(sub)
			}
		}
	}
	rule := policy.InactiveTopics.In(t.policies)
	// Nothing would bring back one partition of a topic.
	if _, index := t.ref.Name.Parent(); !rule.Delete || index >= 0 || len(t.clients) > 0 || len(t.txns.open) > 0 {
		return
	}
	needed := slices.ContainsFunc(t.subscriptions.list, func(sub *subscription) bool {
		return rule.Mode == policy.WhenNoSubscriptions || !sub.heard || sub.hold < t.index.End
	})
	retained := t.compacted.exists || len(t.ledgers) > 0 && policy.Retention.In(t.policies) != policy.Kept{}
	if t.unusedFor(wholeTopic, rule.After.Duration()) && !needed && !retained {
		t.record(&records.TopicEvent{Event: &records.TopicEvent_Deleted{Deleted: true}})
		t.retire(kit.PID{})
	}
}

// unusedFor is for a subscription, or the topic, that has no clients now.
func (t *core) unusedFor(id uint64, span time.Duration) bool {
	since := cmp.Or(t.unused[id], t.now.UnixMilli())
	if t.unused[id] == 0 {
		t.setUnused(id, since)
	}
	due := since + span.Milliseconds()
	if due > t.now.UnixMilli() {
		t.sweepBy(due)
	}
	return due <= t.now.UnixMilli()
}

func (t *core) setUnused(id uint64, since int64) {
	t.record(&records.TopicEvent{Event: &records.TopicEvent_Unused{Unused: &records.Unused{Subscription: id, Since: since}}})
}

// forgetUnused stops the counts that set has no policy for. One that is set again
// would otherwise delete at once.
func (t *core) forgetUnused(set policy.Set) {
	if t.retirement != nil {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(t.unused)) {
		if id == wholeTopic && !policy.InactiveTopics.In(set).Delete || id != wholeTopic && policy.SubscriptionExpiry.In(set) == 0 {
			t.setUnused(id, 0)
		}
	}
}

// used notes that a client has come to the topic, and to sub unless that is nil.
func (t *core) used(sub *subscription) {
	if t.unused[wholeTopic] != 0 {
		t.setUnused(wholeTopic, 0)
	}
	if sub != nil && t.unused[sub.id] != 0 {
		t.setUnused(sub.id, 0)
	}
	t.noteUse()
}

// noteUse follows the coming or going of a client.
func (t *core) noteUse() {
	if t.useChanged = true; t.watchesUse() {
		t.sweepSoon()
	}
}

func (t *core) watchesUse() bool {
	return policy.SubscriptionExpiry.In(t.policies) > 0 || policy.InactiveTopics.In(t.policies).Delete
}

func (s *state) applyUnused(u *records.Unused) {
	if s.unused[u.Subscription] = u.Since; u.Since == 0 {
		delete(s.unused, u.Subscription)
	}
}
