package admin_test

import (
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsaradmin/pkg/utils"
	"github.com/stretchr/testify/require"
)

func TestAdminClientManagesTenantsAndNamespaces(t *testing.T) {
	node, admin := start(t)
	tenants, namespaces := admin.Tenants(), admin.Namespaces()
	require.NoError(t, tenants.Create(utils.TenantData{Name: "shop", AdminRoles: []string{"ann"}, AllowedClusters: []string{"standalone"}}))
	require.NoError(t, namespaces.CreateNamespace("shop/plain"))
	require.NoError(t, namespaces.CreateNsWithNumBundles("shop/wide", 16))
	require.NoError(t, namespaces.CreateNsWithPolices("shop/defaults", *utils.NewDefaultPolicies()))

	node.Restart()
	require.Equal(t, []string{"ann"}, must(tenants.Get("shop"))(t).AdminRoles)
	require.Equal(t, 16, must(namespaces.GetPolicies("shop/wide"))(t).Bundles.NumBundles)
	all := must(namespaces.GetNamespaces("shop"))(t)
	require.Equal(t, []string{"shop/defaults", "shop/plain", "shop/wide"}, all)
	require.ErrorContains(t, tenants.Delete("shop"), "code: 409")
	for _, name := range all {
		require.NoError(t, namespaces.DeleteNamespace(name))
	}
	require.NoError(t, tenants.Delete("shop"))
	require.Equal(t, []string{"public"}, must(tenants.List())(t))
}

func TestAdminClientManagesTopics(t *testing.T) {
	node, admin := start(t)
	api, plain, wide := admin.Topics(), topic(t, "plain"), topic(t, "wide")
	require.NoError(t, api.Create(plain, 0))
	require.NoError(t, api.Create(wide, 1))
	require.NoError(t, api.Update(wide, 2))
	require.Equal(t, 2, must(api.GetMetadata(wide))(t).Partitions)
	require.Equal(t, node.URL, must(api.Lookup(plain))(t).BrokerURL)
	partitioned, others, err := api.List(*must(utils.GetNamespaceName("public/default"))(t))
	require.NoError(t, err)
	require.Equal(t, []string{wide.String()}, partitioned)
	require.ElementsMatch(t, []string{plain.String(), wide.String() + "-partition-0", wide.String() + "-partition-1"}, others)

	p := node.Producer(pulsar.ProducerOptions{Topic: "plain"})
	last := send(t, p, "a", "b")[1]
	p.Close()
	for _, id := range []utils.MessageID{must(api.GetLastMessageID(plain))(t), must(api.Terminate(plain))(t)} {
		require.Equal(t, [2]int64{last.LedgerID(), last.EntryID()}, [2]int64{id.LedgerID, id.EntryID})
	}
	require.NoError(t, api.Unload(plain))
	require.NoError(t, api.Delete(plain, false, true))
	require.NoError(t, api.Delete(wide, false, false))
	require.Empty(t, must(admin.Namespaces().GetTopics("public/default"))(t))
}

func TestAdminClientManagesSubscriptions(t *testing.T) {
	node, admin := start(t)
	api, orders := admin.Subscriptions(), topic(t, "orders")
	backlog := func(name string) int64 {
		return must(admin.Topics().GetStats(orders))(t).Subscriptions[name].MsgBacklog
	}
	ids := send(t, node.Producer(pulsar.ProducerOptions{Topic: "orders", DisableBatching: true}), "a", "b", "c")
	require.NoError(t, api.Create(orders, "early", utils.Earliest))
	require.NoError(t, api.Create(orders, "late", utils.Latest))
	require.EqualValues(t, 3, backlog("early"))
	require.EqualValues(t, 0, backlog("late"))

	require.NoError(t, api.ResetCursorToMessageID(orders, "late", utils.MessageID{LedgerID: ids[1].LedgerID(), EntryID: ids[1].EntryID()}))
	require.EqualValues(t, 2, backlog("late"))
	require.NoError(t, api.ResetCursorToTimestamp(orders, "late", 1))
	require.EqualValues(t, 3, backlog("late"))
	require.NoError(t, api.ResetCursorToTimestamp(orders, "late", time.Now().Add(time.Hour).UnixMilli()))
	require.EqualValues(t, 0, backlog("late"))

	node.Consumer(pulsar.ConsumerOptions{Topic: "orders", SubscriptionName: "late"})
	require.NoError(t, api.Delete(orders, "early"))
	require.Equal(t, []string{"late"}, must(api.List(orders))(t))
	require.ErrorContains(t, api.Delete(orders, "late"), "code: 412")
	require.NoError(t, api.ForceDelete(orders, "late"))
}

func TestAdminClientReadsAnEntry(t *testing.T) {
	node, admin := start(t)
	properties := map[string]string{"city": "Kraków 🏰"}
	for name, opts := range map[string]pulsar.ProducerOptions{
		"plain": {DisableBatching: true},
		"lz4":   {DisableBatching: true, CompressionType: pulsar.LZ4},
		"zlib":  {DisableBatching: true, CompressionType: pulsar.ZLib},
		"zstd":  {DisableBatching: true, CompressionType: pulsar.ZSTD},
		"batch": {CompressionType: pulsar.LZ4},
	} {
		opts.Topic = name
		id := must(node.Producer(opts).Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte("hello"), Properties: properties}))(t)
		got := must(admin.Subscriptions().GetMessagesByID(topic(t, name), id.LedgerID(), id.EntryID()))(t)
		require.Len(t, got, 1, name)
		require.Equal(t, "hello", string(got[0].Payload), name)
		require.Subset(t, got[0].Properties, properties, name)
	}
}
