package admin_test

import (
	"fmt"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsaradmin/pkg/utils"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/test/rig"
)

// trade sends five messages to orders, of which billing acks the first and the fourth.
func trade(t *testing.T, node *rig.Node) []pulsar.MessageID {
	t.Helper()
	c := node.Consumer(pulsar.ConsumerOptions{
		Topic: "orders", SubscriptionName: "billing", Type: pulsar.Shared, Name: "worker", AckWithResponse: true,
		SubscriptionProperties: map[string]string{"team": "money"},
	})
	p := node.Producer(pulsar.ProducerOptions{Topic: "orders", Name: "till", DisableBatching: true, Properties: map[string]string{"floor": "2"}})
	ids := send(t, p, "0", "1", "2", "3", "4")
	for range ids {
		if msg := must(c.Receive(t.Context()))(t); msg.Payload()[0] == '0' || msg.Payload()[0] == '3' {
			require.NoError(t, c.Ack(msg))
		}
	}
	return ids
}

func TestStatsDescribeClientsAndBacklog(t *testing.T) {
	node, admin := start(t)
	trade(t, node)
	stats := must(admin.Topics().GetStats(topic(t, "orders")))(t)
	require.EqualValues(t, 5, stats.MsgCounterIn)
	require.EqualValues(t, 5, stats.MsgCounterOut)
	require.Positive(t, stats.BacklogSize)
	require.Less(t, stats.BacklogSize, stats.StorageSize)
	require.Positive(t, stats.TopicCreationTimeStamp)
	require.Positive(t, stats.LastPublishTimestamp)
	require.Equal(t, "Disabled", stats.DeDuplicationStatus)

	require.Len(t, stats.Publishers, 1)
	till := stats.Publishers[0]
	require.Equal(t, "till", till.ProducerName)
	require.Equal(t, utils.ProduceModeShared, till.AccessModel)
	require.Equal(t, map[string]string{"floor": "2"}, till.Metadata)
	require.Contains(t, till.Address, "/127.0.0.1:")

	billing := stats.Subscriptions["billing"]
	require.Equal(t, "Shared", billing.SubType)
	require.True(t, billing.IsDurable)
	require.Equal(t, map[string]string{"team": "money"}, billing.SubscriptionProperties)
	require.EqualValues(t, 3, billing.MsgBacklog)
	require.EqualValues(t, 3, billing.UnAckedMessages)
	require.Len(t, billing.Consumers, 1)
	require.Equal(t, "worker", billing.Consumers[0].ConsumerName)
	require.Equal(t, 995, billing.Consumers[0].AvailablePermits)

	brief := must(admin.Topics().GetStatsWithOption(topic(t, "orders"), utils.GetStatsOptions{ExcludePublishers: true, ExcludeConsumers: true}))(t)
	require.Empty(t, brief.Publishers)
	require.Empty(t, brief.Subscriptions["billing"].Consumers)
}

func TestInternalStatsNameThePositions(t *testing.T) {
	node, admin := start(t, func(c *config.Config) { c.Broker.Ledger.MaxEntries = 3 })
	ids := trade(t, node)
	at := func(i int, offset int64) string {
		return fmt.Sprintf("%d:%d", ids[i].LedgerID(), ids[i].EntryID()+offset)
	}
	stats := must(admin.Topics().GetInternalStats(topic(t, "orders")))(t)
	require.EqualValues(t, 5, stats.NumberOfEntries)
	require.EqualValues(t, 2, stats.CurrentLedgerEntries)
	require.Equal(t, at(4, 0), stats.LastConfirmedEntry)
	require.Len(t, stats.Ledgers, 2)
	require.Equal(t, stats.TotalSize, stats.Ledgers[0].Size+stats.Ledgers[1].Size)
	require.Equal(t, utils.CursorStats{
		MarkDeletePosition: at(0, 0), ReadPosition: at(4, 1), MessagesConsumedCounter: 2,
		IndividuallyDeletedMessages: fmt.Sprintf("[(%s..%s]]", at(2, 0), at(3, 0)), Properties: map[string]int64{},
	}, stats.Cursors["billing"])
}

func TestPartitionedStatsAddUp(t *testing.T) {
	node, admin := start(t)
	orders := topic(t, "orders")
	require.NoError(t, admin.Topics().Create(orders, 3))
	trade(t, node)
	stats := must(admin.Topics().GetPartitionedStats(orders, true))(t)
	require.Equal(t, 3, stats.Metadata.Partitions)
	require.Len(t, stats.Partitions, 3)
	require.EqualValues(t, 3, stats.Subscriptions["billing"].MsgBacklog)
	require.Equal(t, "Shared", stats.Subscriptions["billing"].SubType)
	require.Len(t, stats.Publishers, 1)
	require.Len(t, stats.Subscriptions["billing"].Consumers, 1)
	var (
		size    int64
		unacked int
	)
	for _, partition := range stats.Partitions {
		size, unacked = size+partition.StorageSize, unacked+partition.Subscriptions["billing"].Consumers[0].UnAckedMessages
	}
	require.Equal(t, unacked, stats.Subscriptions["billing"].Consumers[0].UnAckedMessages)
	require.Equal(t, size, stats.StorageSize)
	require.Empty(t, must(admin.Topics().GetPartitionedStats(orders, false))(t).Partitions)
}

func TestTheClusterViewListsEveryBundle(t *testing.T) {
	node, _ := start(t, func(c *config.Config) { c.Node.Name, c.Broker.Bundles = "n1", 1 })
	require.JSONEq(t, `{
		"replicas": 1,
		"nodes": [{"name": "n1", "alive": true, "draining": false, "zone": "", "version": "devel",
			"url": "`+node.URL+`", "admin_url": "`+node.AdminURL+`"}],
		"bundles": [{"namespace": "public/default", "range": "0x00000000_0xffffffff", "owner": "n1", "keepers": ["n1"],
			"joining": [], "active_topics": 0, "message_rate": 0, "byte_rate": 0}]
	}`, string(node.Do("GET", "/api/v1/cluster", nil)))
}
