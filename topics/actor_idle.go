package topics

import (
	"time"

	"github.com/geminga-mq/geminga/internal/idlers"
)

// idleCost is about what the actors of an idle topic hold, in bytes, and those of
// each of its subscriptions again.
const idleCost = 8 << 10

// idling is a topic actor's side of Config.Idlers.
type idling struct {
	seat  idlers.Seat
	since time.Time // as they were last told
}

// reseat tells the Idlers if the topic has been used, or has become idle or busy.
func (a *topic) reseat(since time.Time) {
	if a.cfg.Idlers == nil || since.Equal(a.idling.since) {
		return
	}
	var cost int64
	if a.idling.since = since; !since.IsZero() {
		cost = idleCost * int64(1+len(a.core.subscriptions.list))
	}
	for _, other := range a.cfg.Idlers.Sit(&a.idling.seat, cost) {
		a.host.Send(other, crowdedOut{})
	}
}
