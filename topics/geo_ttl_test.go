package topics

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/policy"
)

func TestTTLSparesTheBacklogToAClusterWhileSendsWaitForIt(t *testing.T) {
	async := policy.Replication.With(policy.MessageTTL.With(policy.Set{}, 600), []string{"east", "west"})
	g := newGoverned(t, policy.Set{})
	g.settings.Cluster, g.core.Cluster = "east", "east"
	change := func(set policy.Set) {
		g.change(set)
		g.core.replicate()
		g.settle()
	}
	backlogs := func() (local, west int) {
		g.tell(Last{})
		return g.backlog(), int(g.core.replicationStats(g.now)[0].Backlog)
	}
	g.create()
	change(async)
	g.send(4, 1, 0)
	change(policy.SyncReplication.With(async, policy.Synchrony{}))
	g.sleep(time.Hour)
	local, west := backlogs()
	require.Zero(t, local)
	require.Equal(t, 4, west)
	require.Equal(t, 4, g.kept())

	change(async)
	g.sleep(time.Hour)
	require.Zero(t, g.kept(), "once no send waits, the TTL counts there too")
}
