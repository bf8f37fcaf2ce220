package topics

import (
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
)

// idleAt returns when the topic is to stop its actors; zero while it has sessions or is working.
func (t *core) idleAt() time.Time {
	if len(t.clients) > 0 || t.working() {
		return time.Time{}
	}
	if t.lastUsed.IsZero() {
		return t.started.Add(t.IdleTimeout)
	}
	return t.lastUsed.Add(t.IdleTimeout)
}

// working reports whether a compaction, an upload or replication is under way.
func (t *core) working() bool { return t.compacted.running || t.uploader.busy || t.behind() != nil }

// rest stops a topic that no one wants.
func (t *core) rest() {
	if t.retirement == nil && t.watchesUse() {
		t.sweep()
	}
	if t.retirement == nil {
		t.retire(kit.PID{})
	}
}

// crowdedOut tells a topic that it has lost its seat among the idlers.
type crowdedOut struct{}

// idleSince returns when a topic that could stop early was last used; zero for any
// other. One that has never been used is on an errand, or about to get the request
// that it was started for.
func (t *core) idleSince() time.Time {
	if len(t.clients) > 0 || t.errand || t.retirement != nil {
		return time.Time{}
	}
	// A reader that has sought is on its way back, to a place that only memory holds.
	if slices.ContainsFunc(t.subscriptions.list, func(sub *subscription) bool { return !sub.durable }) {
		return time.Time{}
	}
	return t.lastUsed
}

// makeRoom has an idle topic stop as soon as it has done what is due, unless it is used first.
func (t *core) makeRoom() { t.errand = t.errand || !t.idleSince().IsZero() }
