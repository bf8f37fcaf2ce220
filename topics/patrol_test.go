package topics

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/policy"
)

// A survey begins at the first unacked entry, and says nothing of the age of those before it.
func TestATTLSparesYoungEntriesThatComeBackIntoABacklog(t *testing.T) {
	const ttl, sent, acked = 10 * time.Minute, 6, 3
	for name, tt := range map[string]struct {
		msg          any
		subscription uint64
	}{
		"a seek":             {Seek{Subscription: "s", To: entry.Earliest}, 1},
		"a new subscription": {CreateSubscription{NewSubscription{Name: "late", Durable: true, Start: entry.Earliest}}, 2},
	} {
		for when, during := range map[string]bool{"after a survey": false, "during a survey": true} {
			t.Run(name+" "+when, func(t *testing.T) {
				retained := policy.Retention.With(policy.Set{}, policy.Kept{Time: -1, MiB: -1})
				g := newGoverned(t, policy.MessageTTL.With(retained, 600))
				backlog := func() int { return int(sent - g.disk.floor(tt.subscription, 0)) }
				g.create()
				g.send(sent, 1, 0)
				g.pairs[1].ackBefore(acked)
				g.settle()

				g.now = g.now.Add(g.settings.SweepInterval)
				g.flush()
				require.Len(t, g.jobs, 1)
				if !during {
					g.settle()
				}
				g.core.handle(tt.msg, kit.PID{ID: "asker"}, g.now)
				g.settle()

				g.sleep(ttl - g.settings.SweepInterval - time.Second)
				require.Equal(t, sent, backlog())
				g.sleep(time.Second)
				require.Zero(t, backlog())
			})
		}
	}
}
