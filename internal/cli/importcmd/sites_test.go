package importcmd_test

import (
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/test/rig"
)

func TestOnlyWhatIsImportedUnderReplicationIsPassedOn(t *testing.T) {
	t.Parallel()
	site := func(name string) *rig.Node {
		return rig.Start(t, func(c *config.Config) { c.Cluster.Name = name })
	}
	from, east, west := rig.Start(t), site("east"), site("west")
	subscribe(from, "orders", "s")
	c := west.Consumer(pulsar.ConsumerOptions{Topic: "orders", SubscriptionName: "s"})
	sendNumbers(t, from, "orders", 0, 2)
	importing(t, cli.OK, from.AdminURL, east.AdminURL)

	east.Do("PUT", "/admin/v2/clusters/west", map[string]any{"brokerServiceUrl": west.URL})
	east.Do("POST", "/admin/v2/tenants/public", map[string]any{"allowedClusters": []string{"east", "west"}})
	east.Do("POST", public+"/replication", []string{"east", "west"})
	sendNumbers(t, from, "orders", 2, 4)
	importing(t, cli.OK, from.AdminURL, east.AdminURL)
	require.Equal(t, "0 1 2 3", backlog(t, east, "orders", "s"))
	require.Equal(t, "2 3", payloads(receive(t, c, 2)))
}
