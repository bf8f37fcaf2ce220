package topics

import (
	"time"

	"github.com/geminga-mq/geminga/internal/policy"
)

// follow gives the core its policies, if they have changed. It runs before each
// message, so that whoever has seen a change is served under it.
func (a *topic) follow() {
	if a.cfg.Policies == nil {
		return
	}
	set, changed := a.cfg.Policies()
	if !changed {
		return
	}
	if a.core.rates.group = nil; policy.ResourceGroup.In(set) != "" {
		a.core.rates.group = a.cfg.Group(policy.ResourceGroup.In(set))
	}
	a.core.govern(set, time.Now())
	a.core.replicate()
}
