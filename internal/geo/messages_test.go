package geo_test

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

func TestAMessageGoesWhereItsProducerAndItsTopicSay(t *testing.T) {
	sites := mesh(t, "east", "west", "north")
	east, west, north := sites[0], sites[1], sites[2]
	p := east.Producer(pulsar.ProducerOptions{Topic: "orders", DisableBatching: true})
	sendMessage(t, p, pulsar.ProducerMessage{Payload: []byte("local"), DisableReplication: true})
	sendMessage(t, p, pulsar.ProducerMessage{Payload: []byte("west"), ReplicationClusters: []string{"west"}})
	sendMessage(t, p, pulsar.ProducerMessage{Payload: []byte("all"), Key: "k", Properties: map[string]string{"a": "b"}})
	inEast, inWest, inNorth := subscribe(east, "orders"), subscribe(west, "orders"), subscribe(north, "orders")
	require.False(t, expect(t, inEast, "local", "west", "all")[2].IsReplicated())
	expect(t, inWest, "west", "all")
	m := expect(t, inNorth, "all")[0]
	require.Equal(t, []any{"east", "k", map[string]string{"a": "b"}}, []any{m.GetReplicatedFrom(), m.Key(), m.Properties()})

	// These follow whatever a loop would have sent.
	for _, from := range []*rig.Node{west, north} {
		publish(t, from, "orders", from.Config.Cluster.Name)
		for _, c := range []pulsar.Consumer{inEast, inWest, inNorth} {
			expect(t, c, from.Config.Cluster.Name)
		}
	}

	east.Do("POST", topicsPath+"orders/replication", []string{"east", "north"})
	send(t, p, "narrow")
	expect(t, inNorth, "narrow")
	publish(t, north, "orders", "last")
	expect(t, inWest, "last")
}

func TestBatchesChunksTransactionsAndDelaysArriveAsTheyWere(t *testing.T) {
	sites := mesh(t, "east", "west")
	east, west := sites[0], sites[1]
	c := west.Consumer(pulsar.ConsumerOptions{Topic: "orders", SubscriptionName: "s", Type: pulsar.Shared})

	batcher := east.Producer(pulsar.ProducerOptions{Topic: "orders", CompressionType: pulsar.ZSTD, BatchingMaxPublishDelay: time.Hour})
	for _, payload := range []string{"a", "b", "c"} {
		batcher.SendAsync(t.Context(), &pulsar.ProducerMessage{Payload: []byte(payload)}, func(pulsar.MessageID, *pulsar.ProducerMessage, error) {})
	}
	require.NoError(t, batcher.FlushWithCtx(t.Context()))
	require.EqualValues(t, 3, expect(t, c, "a", "b", "c")[2].ID().BatchSize())

	large := strings.Repeat(rand.Text(), 20_000)
	send(t, east.Producer(pulsar.ProducerOptions{Topic: "orders", DisableBatching: true, EnableChunking: true, ChunkMaxMessageSize: 100_000}), large)
	expect(t, c, large)

	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: east.URL, EnableTransaction: true, Logger: log.DefaultNopLogger()})
	require.NoError(t, err)
	defer client.Close()
	p, err := client.CreateProducer(pulsar.ProducerOptions{Topic: "orders", DisableBatching: true})
	require.NoError(t, err)
	var txns []pulsar.Transaction
	for _, payload := range []string{"aborted", "committed"} {
		txn, err := client.NewTransaction(rig.Patience)
		require.NoError(t, err)
		txns = append(txns, txn)
		sendMessage(t, p, pulsar.ProducerMessage{Payload: []byte(payload), Transaction: txn})
	}
	require.NoError(t, txns[1].Commit(t.Context()))
	require.NoError(t, txns[0].Abort(t.Context()))
	sendMessage(t, p, pulsar.ProducerMessage{Payload: []byte("tomorrow"), DeliverAfter: 24 * time.Hour})
	send(t, p, "now")
	expect(t, c, "committed", "now")
	delayed := rig.Get[struct {
		Subscriptions map[string]struct{ MsgDelayed int }
	}](west.Clients, topicsPath+"orders/stats")
	require.Equal(t, 1, delayed.Subscriptions["s"].MsgDelayed)

	east.Do("POST", topicsPath+"orders/syncReplication", object{})
	txn, err := client.NewTransaction(rig.Patience)
	require.NoError(t, err)
	_, err = p.Send(t.Context(), &pulsar.ProducerMessage{Transaction: txn})
	require.ErrorContains(t, err, "NotAllowed")
}

func TestATopicThatIsMadeAnewIsNotTakenForItsPast(t *testing.T) {
	sites := mesh(t, "east", "west")
	east, west := sites[0], sites[1]
	c := subscribe(west, "orders")
	publish(t, east, "orders", "a", "b")
	expect(t, c, "a", "b")
	east.Do("DELETE", topicsPath+"orders?force=true", nil)
	publish(t, east, "orders", "c", "d")
	expect(t, c, "c", "d")

	// A cluster that has lost its disk gives out the same ids again.
	east.Stop()
	reborn := rig.Start(t, named("east"))
	reborn.Do("PUT", "/admin/v2/clusters/west", object{"brokerServiceUrl": west.URL})
	reborn.Do("POST", "/admin/v2/tenants/public", object{"allowedClusters": []string{"west"}})
	reborn.Do("POST", namespacePath+"/replication", []string{"east", "west"})
	publish(t, reborn, "orders", "e", "f")
	expect(t, c, "e", "f")
}

func TestAClusterThatIsAddedAgainGetsNothingTwice(t *testing.T) {
	sites := mesh(t, "east", "west")
	east, c := sites[0], subscribe(sites[1], "orders")
	publish(t, east, "orders", "a")
	expect(t, c, "a")
	east.Do("POST", namespacePath+"/replication", []string{"east"})
	publish(t, east, "orders", "b")
	east.Do("PUT", topicsPath+"orders/unload", nil)
	east.Do("POST", namespacePath+"/replication", []string{"east", "west"})
	expect(t, c, "b")

	type actors struct{ Actors []struct{ ID, Kind string } }
	for _, kind := range []string{"replicator", "dispatcher", "cursor", "topic"} {
		await(t, "the "+kind+" restarts", func() bool {
			for _, a := range rig.Get[actors](east.Clients, "/api/v1/actors?topic=persistent://public/default/orders").Actors {
				if a.Kind == kind {
					status, _ := east.Call("POST", "/api/v1/actors/restart", object{"id": a.ID})
					return status < http.StatusMultipleChoices
				}
			}
			return false
		})
		publish(t, east, "orders", kind)
		expect(t, c, kind)
	}
}

func TestSchemasAndPartitionCountsFollow(t *testing.T) {
	sites := mesh(t, "east", "west")
	east, west := sites[0], sites[1]
	east.Do("PUT", topicsPath+"wide/partitions", 2)
	awaitRoute(t, west, topicsPath+"wide/partitions", `{"partitions":2}`)
	east.Do("POST", topicsPath+"wide/partitions", 3)
	awaitRoute(t, west, topicsPath+"wide/partitions", `{"partitions":3}`)

	// The same schema has another number there, where no client may add one.
	record := func(fields string) pulsar.Schema {
		return pulsar.NewAvroSchema(`{"type":"record","name":"Order","fields":[{"name":"id","type":"int"}`+fields+`]}`, nil)
	}
	old, newer := record(""), record(`,{"name":"note","type":"string","default":""}`)
	c := west.Consumer(pulsar.ConsumerOptions{Topic: "typed", SubscriptionName: "s", Schema: old})
	west.Do("POST", namespacePath+"/isAllowAutoUpdateSchema", false)
	west.Do("POST", namespacePath+"/schemaValidationEnforced", true)
	type order struct {
		ID   int    `avro:"id"`
		Note string `avro:"note"`
	}
	sendMessage(t, east.Producer(pulsar.ProducerOptions{Topic: "typed", Schema: newer}), pulsar.ProducerMessage{Value: order{7, "rush"}})
	var got order
	m := receive(t, c)
	require.NoError(t, m.GetSchemaValue(&got))
	require.Equal(t, order{7, "rush"}, got)
	require.Equal(t, []byte{0, 0, 0, 0, 0, 0, 0, 1}, m.SchemaVersion())
}

func TestABlockedReplicatorSaysWhyAndLosesNothing(t *testing.T) {
	sites := mesh(t, "east", "west")
	east, west := sites[0], sites[1]
	blocked := func(cause string) {
		await(t, "replication is blocked by "+cause, func() bool {
			r := stats(east).Replication["west"]
			return !r.Connected && r.Backlog == 2 && strings.Contains(r.BlockedBy, cause)
		})
	}
	east.Do("POST", "/admin/v2/clusters/west", object{"brokerServiceUrl": east.URL})
	publish(t, east, "orders", "a", "b")
	blocked("this is cluster east")
	await(t, "the metrics show it", func() bool {
		return strings.Contains(string(east.Do("GET", "/metrics", nil)),
			`pulsar_replication_backlog{cluster="east",namespace="public/default",remote_cluster="west",topic="persistent://public/default/orders"} 2`)
	})
	require.NotContains(t, string(east.Do("GET", "/metrics", nil)), "pulsar.repl")
	for _, path := range []string{topicsPath + "orders", topicsPath + "orders/subscription/pulsar.repl.west", "/admin/v2/clusters/west"} {
		status, _ := east.Call("DELETE", path, nil)
		require.Contains(t, []int{http.StatusPreconditionFailed, http.StatusMethodNotAllowed}, status, path)
	}
	east.Do("POST", namespacePath+"/clearBacklog", nil)
	east.Do("PUT", topicsPath+"wide/partitions", 2)
	publish(t, east, "wide", "c")
	status, answer := east.Call("DELETE", topicsPath+"wide/partitions", nil)
	require.Equal(t, http.StatusPreconditionFailed, status)
	require.Contains(t, string(answer), "cluster west may lack")

	west.Do("POST", namespacePath+"/replication", []string{"west"})
	west.Do("PUT", topicsPath+"orders/partitions", 2)
	east.Do("POST", "/admin/v2/clusters/west", object{"brokerServiceUrl": west.URL})
	blocked("has 2 partitions in cluster west")
	west.Do("DELETE", topicsPath+"orders/partitions", nil)
	expect(t, subscribe(west, "orders"), "a", "b")
	await(t, "the backlog is gone", func() bool {
		return stats(east).Replication["west"] == replicatorStats{Connected: true, Out: 2}
	})
}

func TestAReplicatedSubscriptionResumesAtAnotherCluster(t *testing.T) {
	sites := mesh(t, "east", "west", "north")
	east, west, north := sites[0], sites[1], sites[2]
	c := east.Consumer(pulsar.ConsumerOptions{Topic: "orders", SubscriptionName: "s", ReplicateSubscriptionState: true, AckWithResponse: true})
	for _, other := range sites[1:] {
		awaitRoute(t, other, topicsPath+"orders/subscriptions", `["s"]`)
	}
	var messages []pulsar.Message
	for i, from := range []*rig.Node{east, west, north, east, north, west} {
		payload := string(rune('a' + i))
		publish(t, from, "orders", payload)
		messages = append(messages, expect(t, c, payload)...)
		await(t, "west has it", func() bool { return stats(west).Subscriptions["s"].Backlog == int64(i+1) })
	}
	require.True(t, stats(west).Subscriptions["s"].Replicated)
	require.NoError(t, c.AckCumulative(messages[3]))
	await(t, "west follows", func() bool { return stats(west).Subscriptions["s"].Backlog == 2 })

	// What east has never had is not acked for it.
	sendMessage(t, west.Producer(pulsar.ProducerOptions{Topic: "orders"}), pulsar.ProducerMessage{Payload: []byte("local"), DisableReplication: true})
	publish(t, west, "orders", "g")
	require.NoError(t, c.AckCumulative(expect(t, c, "g")[0]))
	await(t, "west follows", func() bool {
		return stats(west).Subscriptions["s"].Backlog == 2 && stats(north).Subscriptions["s"].Backlog == 0
	})
	expect(t, subscribe(west, "orders"), "local", "g")

	const status = topicsPath + "orders/subscription/s/replicatedSubscriptionStatus"
	east.Do("POST", status, false)
	require.JSONEq(t, `{"persistent://public/default/orders": false}`, string(east.Do("GET", status, nil)))
}

func TestASubscriptionThatMayNotFollowKeepsItsBacklog(t *testing.T) {
	sites := mesh(t, "east", "west")
	east, west := sites[0], sites[1]
	const path = topicsPath + "orders/subscription/s"
	consume := func(payloads ...string) {
		c := subscribe(east, "orders")
		require.NoError(t, c.AckCumulative(expect(t, c, payloads...)[len(payloads)-1]))
		c.Close()
	}
	awaitBacklog := func(n int64) {
		t.Helper()
		await(t, "west has that backlog", func() bool { return stats(west).Subscriptions["s"].Backlog == n })
	}
	// Or else west would report its own subscription, and so bring back the topic that east deletes.
	west.Do("POST", namespacePath+"/replication", []string{"west"})
	west.Do("PUT", path, nil)
	east.Do("PUT", path+"?replicated=true", nil)
	publish(t, east, "orders", "a")
	consume("a")
	awaitWarning(t, east, "is not replicated in cluster west")
	awaitBacklog(1)
	west.Do("POST", path+"/replicatedSubscriptionStatus", true)
	awaitBacklog(0)

	// The next life of east's topic knows nothing of what the last one left unconsumed.
	publish(t, east, "orders", "b", "c")
	awaitBacklog(2)
	east.Do("DELETE", topicsPath+"orders?force=true", nil)
	east.Do("PUT", path+"?replicated=true", nil)
	publish(t, east, "orders", "d")
	consume("d")
	awaitWarning(t, east, "from before the topic was made anew")
	awaitBacklog(3)
	west.Do("POST", path+"/skip/2", nil)
	awaitBacklog(0)
}

func TestAReportBringsADeletedTopicBackWithItsSubscription(t *testing.T) {
	sites := mesh(t, "east", "west")
	east, west := sites[0], sites[1]
	c := west.Consumer(pulsar.ConsumerOptions{Topic: "orders", SubscriptionName: "s", ReplicateSubscriptionState: true, AckWithResponse: true})
	awaitRoute(t, east, topicsPath+"orders/subscriptions", `["s"]`)
	publish(t, east, "orders", "a")
	m := expect(t, c, "a")[0]
	east.Do("DELETE", topicsPath+"orders?force=true", nil)
	require.NoError(t, c.Ack(m))
	awaitRoute(t, east, topicsPath+"orders/subscriptions", `["s"]`)

	// What west has acked of the last life is not taken for this one's.
	publish(t, east, "orders", "b")
	expect(t, subscribe(east, "orders"), "b")
}
