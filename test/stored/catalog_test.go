package stored

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/test/rig"
)

type raw = json.RawMessage

const unlimited = `{"retentionTimeInMinutes": -1, "retentionSizeInMB": -1}`

var tenants = story{
	name: "tenants",
	early: func(s site) {
		s.put("/admin/v2/tenants/shop", raw(`{"adminRoles": ["owner"], "allowedClusters": ["east"]}`))
		s.put(namespacePath(kept), nil)
		s.post(namespacePath(kept)+"/retention", raw(unlimited))
		s.post(namespacePath(kept)+"/messageTTL", int64(forever.Seconds()))
		s.post(namespacePath(kept)+"/subscriptionExpirationTime", int64(forever.Minutes()))
		s.put(namespacePath(scratch), nil)
		s.put(namespacePath("shop/gone"), nil)
		s.put("/admin/v2/tenants/gone", raw(`{"allowedClusters": ["east"]}`))
		s.put("/admin/v2/resourcegroups/gone", raw(`{}`))
	},
	late: func(s site) {
		const topic = kept + "/granted"
		s.delete(namespacePath("shop/gone"))
		s.delete("/admin/v2/tenants/gone")
		s.delete("/admin/v2/resourcegroups/gone")
		s.remember("/admin/v2/tenants", "/admin/v2/resourcegroups")
		s.put(topicPath(topic), nil)
		s.post(namespacePath(kept)+"/permissions/clerk", []string{"produce", "consume"})
		s.post(namespacePath(kept)+"/permissions/subscription/billing", []string{"clerk"})
		s.post(topicPath(topic)+"/permissions/auditor", []string{"consume"})
		s.put(namespacePath(kept)+"/properties", raw(`{"team": "payments"}`))
		s.put(topicPath(topic)+"/properties", raw(`{"purpose": "grants"}`))
		s.remember("/admin/v2/tenants/shop", "/admin/v2/namespaces/shop", namespacePath(kept)+"/permissions", namespacePath(kept)+"/permissions/subscription",
			topicPath(topic)+"/permissions", namespacePath(kept)+"/properties", topicPath(topic)+"/properties")
	},
	check: func(s site) {
		s.put(namespacePath("shop/fresh"), nil)
		s.expect(everything("shop/fresh/topic"))
	},
}

const outflow = `{"dispatchThrottlingRateInMsg": 1000, "dispatchThrottlingRateInByte": 1000000, "ratePeriodInSecond": 2}`

// namespacePolicies have a value for each policy, which is not its default.
var namespacePolicies = [][2]string{
	{"anti_affinity_group", `"apart"`},
	{"auto_subscription_creation", `{"allowAutoSubscriptionCreation": false}`},
	{"auto_topic_creation", `{"allowAutoTopicCreation": true, "topicType": "partitioned", "defaultNumPartitions": 2}`},
	{"backlog_age_quota", `{"limitTime": 86400, "policy": "producer_exception"}`},
	{"backlog_size_quota", `{"limitSize": 1048576, "policy": "consumer_backlog_eviction"}`},
	{"bookie_affinity", `{"bookkeeperAffinityGroupPrimary": "a", "bookkeeperAffinityGroupSecondary": "b"}`},
	{"compaction_threshold", `1000001`},
	{"deduplication", `true`},
	{"deduplication_snapshot_interval", `11`},
	{"delayed_delivery", `{"active": true, "tickTime": 500, "maxDeliveryDelayInMillis": 60000}`},
	{"dispatch_rate", outflow},
	{"inactive_topics", `{"inactiveTopicDeleteMode": "delete_when_subscriptions_caught_up", "maxInactiveDurationSeconds": 600, "deleteWhileInactive": true}`},
	{"max_consumers", `12`},
	{"max_consumers_per_subscription", `13`},
	{"max_message_size", `100000`},
	{"max_producers", `14`},
	{"max_subscriptions", `15`},
	{"max_topics", `16`},
	{"max_unacked_per_consumer", `17`},
	{"max_unacked_per_subscription", `18`},
	{"message_ttl", `19`},
	{"offload", `{"managedLedgerOffloadThresholdInBytes": 2000000, "managedLedgerOffloadDeletionLagInMillis": 2000}`},
	{"offload_age", `21`},
	{"offload_deletion_lag", `22`},
	{"offload_threshold", `23`},
	{"persistence", `{"bookkeeperEnsemble": 3, "bookkeeperWriteQuorum": 2, "bookkeeperAckQuorum": 1}`},
	{"publish_rate", `{"publishThrottlingRateInMsg": 24, "publishThrottlingRateInByte": 25000}`},
	{"replication_clusters", `["east"]`},
	{"replicator_dispatch_rate", outflow},
	{"resource_group", `"batch"`},
	{"retention", `{"retentionTimeInMinutes": 26, "retentionSizeInMB": 27}`},
	{"schema_auto_update", `false`},
	{"schema_auto_update_strategy", `"Forward"`},
	{"schema_compatibility", `"BACKWARD_TRANSITIVE"`},
	{"schema_validation", `true`},
	{"subscribe_rate", `{"subscribeThrottlingRatePerConsumer": 28, "ratePeriodInSecond": 29}`},
	{"subscription_dispatch_rate", outflow},
	{"subscription_expiry", `30`},
	{"subscription_types", `["Shared"]`},
	{"sync_replication", `{"acks": 1, "disabled": true}`},
}

var policies = story{
	name: "policies",
	early: func(s site) {
		const ruled, topic = "shop/ruled", kept + "/limited"
		s.put("/admin/v2/resourcegroups/batch", raw(`{"publishRateInMsgs": 1, "publishRateInBytes": 2, "dispatchRateInMsgs": 3, "dispatchRateInBytes": 4}`))
		s.post("/admin/v2/brokers/configuration/maxConsumersPerTopic/500", nil)
		s.put(namespacePath(ruled), nil)
		for _, p := range namespacePolicies {
			row := policy.Named(p[0])
			path := namespacePath(ruled) + "/" + row.Namespace.Path
			if row.Variant != "" {
				s.post(path+"?backlogQuotaType="+row.Variant, raw(p[1]))
				s.remember(path + "Map")
				continue
			}
			s.post(path, raw(p[1]))
			s.remember(path)
		}
		s.put(topicPath(topic), nil)
		s.post(topicPath(topic)+"/maxProducers", 1)
		s.remember("/admin/v2/resourcegroups/batch", "/admin/v2/brokers/configuration/values", topicPath(topic)+"/maxProducers")
	},
	check: func(s site) {
		s.producer(kept + "/limited")
		_, err := s.Client().CreateProducer(pulsar.ProducerOptions{Topic: kept + "/limited"})
		require.ErrorContains(s.T, err, "ProducerBusy")
	},
}

const (
	typed       = kept + "/typed"
	firstSchema = `{"type": "record", "name": "Order", "fields": [{"name": "id", "type": "int"}]}`
	laterSchema = `{"type": "record", "name": "Order", "fields": [{"name": "id", "type": "int"}, {"name": "note", "type": "string", "default": "none"}]}`
)

func schemaPath(topic string) string { return "/admin/v2/schemas/" + topic + "/schema" }

type schemaUpload struct {
	Type   string `json:"type"`
	Schema string `json:"schema"`
}

type order struct {
	ID   int    `avro:"id"`
	Note string `avro:"note"`
}

var schemas = story{
	name: "schemas",
	early: func(s site) {
		s.sendMessage(s.Producer(pulsar.ProducerOptions{Topic: typed, Schema: pulsar.NewAvroSchema(firstSchema, map[string]string{"by": "shop"})}),
			pulsar.ProducerMessage{Value: order{ID: 1}})
	},
	late: func(s site) {
		s.sendMessage(s.Producer(pulsar.ProducerOptions{Topic: typed, Schema: pulsar.NewAvroSchema(laterSchema, nil)}),
			pulsar.ProducerMessage{Value: order{2, "rush"}})
		s.remember(schemaPath(typed), schemaPath(typed)+"/0")
		s.post(schemaPath(kept+"/untyped"), schemaUpload{"AVRO", firstSchema})
		s.delete(schemaPath(kept + "/untyped"))
	},
	check: func(s site) {
		opts := everything(typed)
		opts.Schema = pulsar.NewAvroSchema(laterSchema, nil)
		received := s.receive(s.Consumer(opts), 2)
		for i, want := range []order{{ID: 1}, {2, "rush"}} {
			var got order
			require.NoError(s.T, received[i].GetSchemaValue(&got))
			require.Equal(s.T, want, got)
		}
		status, _ := s.Call(http.MethodPost, schemaPath(typed), schemaUpload{"AVRO", strings.Replace(firstSchema, "int", "boolean", 1)})
		require.Equal(s.T, http.StatusConflict, status)
		status, _ = s.Call(http.MethodGet, schemaPath(kept+"/untyped"), nil)
		require.Equal(s.T, http.StatusNotFound, status)
	},
}

// Enough of these make the catalog's snapshot one of several parts.
const wordySchemas = 8

func wordySchema(i int) (path, definition string) {
	return schemaPath(fmt.Sprint(scratch, "/wordy", i)), `{"type":"record","name":"Wordy","doc":"` + strings.Repeat(fmt.Sprint(i), 240<<10) + `","fields":[]}`
}

var largeSnapshot = story{
	name: "large snapshot",
	early: func(s site) {
		for i := range wordySchemas {
			path, definition := wordySchema(i)
			s.post(path, schemaUpload{"AVRO", definition})
		}
	},
	check: func(s site) {
		for i := range wordySchemas {
			path, definition := wordySchema(i)
			require.True(s.T, rig.Get[struct{ Data string }](s.Clients, path).Data == definition, path)
		}
	},
}

// The two halves of the namespace that keeps everything.
const lowerHalf, upperHalf = "0x00000000_0x7fffffff", "0x7fffffff_0xffffffff"

var split = story{
	name: "split",
	early: func(s site) {
		s.put(namespacePath(kept)+"/0x00000000_0xffffffff/split?splitAlgorithmName=specified_positions_divide", []int{0x7fffffff})
		s.remember(namespacePath(kept) + "/bundles")
	},
}
