package node

import (
	"context"
	"sync"
	"time"

	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/throttle"
)

// groupsIn returns how a topic finds its resource group's limiters.
func groupsIn(groups *throttle.Groups, c *catalog.Catalog) func(string) *throttle.Group {
	return func(name string) *throttle.Group {
		rates, _ := c.View().Group(name) // A group outlives its namespaces' membership.
		return groups.Get(name, rates, time.Now())
	}
}

// shareGroups keeps the node's shares of the resource groups up to date.
func (n *life) shareGroups(groups *throttle.Groups, p *parts) (err error) {
	tell := func(throttle.Report) {}
	if p.member != nil {
		if tell, err = cluster.Gossip(p.member, "groups", func(r throttle.Report) { groups.Hear(r, time.Now()) }); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		wanted := false
		for rounds := time.Tick(throttle.Round); ; {
			select {
			case <-ctx.Done():
				return
			case <-rounds:
			}
			report := groups.Settle(p.broker.Catalog.View().Group, time.Now())
			// One empty report gives the node's shares back.
			if wanted || len(report.Demands) > 0 {
				tell(report)
			}
			wanted = len(report.Demands) > 0
		}
	})
	n.onStop(running.Wait)
	n.onStop(cancel)
	return nil
}
