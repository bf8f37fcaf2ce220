package catalog

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/schema"
	"github.com/geminga-mq/geminga/persistence"
)

// commit runs commands as the actor does.
func commit(v *View, commands ...Command) error {
	for _, c := range commands {
		change, err := c.decide(v, time.UnixMilli(1))
		if err != nil {
			return err
		}
		change.Version = v.version + 1
		v.removeOrphanSchemas(change)
		v.apply(change)
	}
	return nil
}

func addition(v *View, topic names.Topic, data []byte) AddSchema {
	_, revision := v.Schemas(topic)
	return AddSchema{Topic: topic, Revision: revision, Schema: schema.Schema{Type: schema.String, Data: data}, Fingerprint: make([]byte, 32)}
}

// schemaNumbers also checks that a snapshot holds the history.
func schemaNumbers(t *testing.T, v *View, topic names.Topic) (list []schema.Number) {
	t.Helper()
	restored, err := replay(persistence.History{Snapshot: v.snapshot()})
	require.NoError(t, err)
	require.Equal(t, v.schemaBytes, restored.schemaBytes)
	history, _ := restored.Schemas(topic)
	for _, version := range history {
		list = append(list, version.Number)
	}
	return list
}

func TestSchemaNumbersOutliveADeletionUnlessItIsForced(t *testing.T) {
	v, topic := seeded(t), topicNamed("t")
	add := func() { require.NoError(t, commit(v, addition(v, topic, nil))) }
	add()
	add()
	require.Equal(t, []schema.Number{0, 1}, schemaNumbers(t, v, topic.Partition(3)))
	require.Empty(t, schemaNumbers(t, v, topicNamed("t2")))

	require.NoError(t, commit(v, DeleteSchemas{Topic: topic}, DeleteSchemas{Topic: topic}))
	require.Empty(t, schemaNumbers(t, v, topic))
	add()
	require.Equal(t, []schema.Number{3}, schemaNumbers(t, v, topic))

	require.NoError(t, commit(v, DeleteSchemas{Topic: topic, Force: true}))
	require.Zero(t, v.schemaBytes)
	add()
	require.Equal(t, []schema.Number{0}, schemaNumbers(t, v, topic))
}

func TestASchemaThatWasCheckedAgainstAnotherHistoryIsRefused(t *testing.T) {
	v, topic := seeded(t), topicNamed("t")
	require.NoError(t, commit(v, addition(v, topic, nil)))
	late := addition(v, topic, nil)
	require.NoError(t, commit(v, DeleteSchemas{Topic: topic, Force: true}))
	require.NoError(t, commit(v, addition(v, topic, nil)))
	require.ErrorIs(t, commit(v, late), fault.Unavailable)
}

func TestSchemasGoWithTheLastTopicThatSharesThem(t *testing.T) {
	v, topic, unborn := seeded(t), topicNamed("t"), topicNamed("unborn")
	twin := names.Topic{Domain: names.NonPersistent, Namespace: names.Default, Local: "t"}
	require.NoError(t, commit(v, CreateTopic{Name: topic, Partitions: 2}, CreateTopic{Name: twin}, addition(v, topic, nil), addition(v, unborn, nil)))

	require.NoError(t, commit(v, ForgetTopic{3}, ForgetTopic{1}))
	require.Len(t, schemaNumbers(t, v, topic), 1)
	require.NoError(t, commit(v, DisbandTopic{topic}))
	require.Empty(t, schemaNumbers(t, v, topic))

	require.Len(t, schemaNumbers(t, v, unborn), 1)
	require.NoError(t, commit(v, ForgetTopic{2}, DeleteNamespace{names.Default}))
	require.Zero(t, v.schemaBytes)
	require.ErrorIs(t, commit(v, addition(v, unborn, nil)), fault.NotFound)
}

func TestSchemaLimits(t *testing.T) {
	v, topic := seeded(t), topicNamed("t")
	for range maxSchemaVersions {
		require.NoError(t, commit(v, addition(v, topic, nil)))
	}
	require.ErrorContains(t, commit(v, addition(v, topic, nil)), "the limit of 1000 schema versions")

	large := make([]byte, schema.MaxSize)
	for i := range maxSchemaBytes/schema.MaxSize - 1 {
		require.NoError(t, commit(v, addition(v, topicNamed(strconv.Itoa(i)), large)))
	}
	require.ErrorContains(t, commit(v, addition(v, topicNamed("more"), large)), "the limit of 64 MiB of schemas")
}
