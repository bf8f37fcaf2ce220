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
	fresh := expect(t, c, "d", "e") // Between the two lives, east has no mark of north to report.
	require.NoError(t, c.AckCumulative(old[2]))
	await(t, "west follows", func() bool { return backlog() < 5 })
	require.EqualValues(t, 2, backlog())

	require.NoError(t, c.AckCumulative(fresh[0]))
	await(t, "west follows", func() bool { return backlog() < 2 })
	expect(t, subscribe(west, "orders"), "e")
}

func TestACounterpartAcksNothingThatItNeverHad(t *testing.T) {
	const subscription = topicsPath + "orders/subscription/s"
	for name, lose := range map[string]func(t *testing.T, east, west *rig.Node){
		"its topic is made anew": func(t *testing.T, east, west *rig.Node) {
			west.Do("POST", subscription+"/replicatedSubscriptionStatus", true)
			awaitRoute(t, east, topicsPath+"orders/subscriptions", `["s"]`)
			west.Restart() // It leads no more, and so no report brings the topic back.
			east.Do("DELETE", topicsPath+"orders?force=true", nil)
		},
		"it comes after a trim": func(t *testing.T, east, west *rig.Node) {
			await(t, "east's replicator holds nothing", func() bool { return stats(east).Replication["west"].Backlog == 0 })
			east.Do("DELETE", topicsPath+"orders/truncate", nil)
			west.Do("POST", subscription+"/replicatedSubscriptionStatus", true)
			awaitRoute(t, east, topicsPath+"orders/subscriptions", `["s"]`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			sites := mesh(t, "east", "west")
			east, west := sites[0], sites[1]
			west.Do("PUT", subscription, nil)
			publish(t, west, "orders", "a", "b")
			await(t, "east has them", func() bool { return stats(west).Replication["east"] == replicatorStats{Connected: true, Out: 2} })
			lose(t, east, west)
			publish(t, west, "orders", "c")
			await(t, "east has it", func() bool { return stats(west).Replication["east"].Backlog == 0 })
			c := subscribe(east, "orders")
			require.NoError(t, c.AckCumulative(expect(t, c, "c")[0]))
			awaitWarning(t, east, "may never have had")
			require.EqualValues(t, 3, stats(west).Subscriptions["s"].Backlog)

			west.Do("POST", subscription+"/skip/2", nil)
			await(t, "west follows", func() bool { return stats(west).Subscriptions["s"].Backlog == 0 })
		})
	}
}
