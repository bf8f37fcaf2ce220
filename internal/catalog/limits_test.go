package catalog

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
)

func run(v *View, c Command) error {
	change, err := c.decide(v, time.UnixMilli(1))
	if err == nil {
		v.apply(change)
	}
	return err
}

func seeded(t *testing.T) *View {
	v := newView()
	require.NoError(t, run(v, Seed{Cluster: "c", Bundles: 1}))
	return v
}

func topicNamed(local string) names.Topic {
	return names.Topic{Domain: names.Persistent, Namespace: names.Default, Local: local}
}

func TestMaxTenants(t *testing.T) {
	v := newView()
	for i := range maxTenants - 1 {
		v.tenants.put(&records.Tenant{Name: strconv.Itoa(i)})
	}
	require.NoError(t, run(v, PutTenant{Tenant: Tenant{Name: "last"}}))
	require.ErrorIs(t, run(v, PutTenant{Tenant: Tenant{Name: "more"}}), fault.NotAllowed)
	require.NoError(t, run(v, PutTenant{Tenant: Tenant{Name: "last"}, Update: true}))
}

func TestMaxBundles(t *testing.T) {
	v := seeded(t)
	a, b := names.Namespace{Tenant: "public", Local: "a"}, names.Namespace{Tenant: "public", Local: "b"}
	v.counters = &records.Counters{Namespace: 1, Bundle: names.MaxBundleNumber - names.MaxBundles}
	require.ErrorIs(t, run(v, CreateNamespace{Name: a, Bundles: names.MaxBundles + 1}), fault.Invalid)
	require.NoError(t, run(v, CreateNamespace{Name: a, Bundles: names.MaxBundles}))
	// Deleting frees no number, since ledger ids hold them.
	require.NoError(t, run(v, DeleteNamespace{Name: a}))
	require.ErrorIs(t, run(v, CreateNamespace{Name: b, Bundles: 1}), fault.NotAllowed)
}

func TestMaxPartitions(t *testing.T) {
	v, topic := seeded(t), topicNamed("t")
	require.ErrorIs(t, run(v, CreateTopic{Name: topic, Partitions: names.MaxPartitions + 1}), fault.Invalid)
	require.NoError(t, run(v, CreateTopic{Name: topic, Partitions: names.MaxPartitions}))
	require.Equal(t, names.MaxPartitions, len(v.PartitionsOf(topic)))
	require.ErrorIs(t, run(v, GrowTopic{Name: topic, Partitions: names.MaxPartitions + 1}), fault.Invalid)
}

func TestALongNameHasFewerPartitions(t *testing.T) {
	v, topic := seeded(t), topicNamed(strings.Repeat("x", names.MaxName))
	most := maxNameBytes / len(topic.String())
	require.ErrorContains(t, run(v, CreateTopic{Name: topic, Partitions: most + 1}), "1 to "+strconv.Itoa(most))
	require.NoError(t, run(v, CreateTopic{Name: topic, Partitions: most}))
	_, err := v.Topic(topic.Partition(most - 1))
	require.NoError(t, err)
}

func TestMaxTopics(t *testing.T) {
	v := seeded(t)
	require.NoError(t, run(v, CreateTopic{Name: topicNamed("first")}))
	// Each of these would be a topic, and the limit needs only their number.
	_, err := v.create(make([]names.Topic, maxTopics), time.UnixMilli(1))
	require.ErrorIs(t, err, fault.NotAllowed)
}
