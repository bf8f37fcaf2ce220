package geo_test

import (
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

// rejoin has a cluster that was built anew replicate to the others.
func rejoin(s *rig.Node, others ...*rig.Node) {
	all := []string{s.Config.Cluster.Name}
	for _, other := range others {
		all = append(all, other.Config.Cluster.Name)
		s.Do("PUT", "/admin/v2/clusters/"+other.Config.Cluster.Name, object{"brokerServiceUrl": other.URL})
	}
	s.Do("POST", "/admin/v2/tenants/public", object{"allowedClusters": all})
	s.Do("POST", namespacePath+"/replication", all)
}

func TestAMarkOfAThirdClustersEarlierLifeAcksNothingOfItsNext(t *testing.T) {
	sites := mesh(t, "east", "west", "north")
	east, west, north := sites[0], sites[1], sites[2]
	c := east.Consumer(pulsar.ConsumerOptions{Topic: "orders", SubscriptionName: "s", ReplicateSubscriptionState: true, AckWithResponse: true})
	awaitRoute(t, west, topicsPath+"orders/subscriptions", `["s"]`)
	backlog := func() int64 { return stats(west).Subscriptions["s"].Backlog }
	publish(t, north, "orders", "a", "b", "c")
	old := expect(t, c, "a", "b", "c")
	await(t, "west has them", func() bool { return backlog() == 3 })

	north.Stop()
	north = rig.Start(t, named("north"))
	rejoin(north, east, west)
	publish(t, north, "orders", "d", "e")
	await(t, "west has them", func() bool { return backlog() == 5 })
	require.NoError(t, c.AckCumulative(old[2]))
	await(t, "west follows", func() bool { return backlog() < 5 })
	require.EqualValues(t, 2, backlog())

	require.NoError(t, c.AckCumulative(expect(t, c, "d")[0]))
	await(t, "west follows", func() bool { return backlog() < 2 })
	expect(t, subscribe(west, "orders"), "e")
}
