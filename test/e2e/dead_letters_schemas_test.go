package e2e

import (
	"encoding/binary"
	"net/http"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/test/rig"
)

func versionOf(t *testing.T, m pulsar.Message) int {
	t.Helper()
	require.Len(t, m.SchemaVersion(), 8)
	return int(binary.BigEndian.Uint64(m.SchemaVersion()))
}

func TestAClientsDeadLetterIsRedrivenUnderItsOriginsNumberForItsSchema(t *testing.T) {
	f := start(t)
	second := orderOf(noteField, idField)
	require.NoError(t, f.produceWith(orderOf(idField)))
	require.NoError(t, f.produceWith(second))
	c := f.consumer(pulsar.ConsumerOptions{
		Type: pulsar.Shared, Schema: second, NackRedeliveryDelay: 1, NackPrecisionBit: new(int64(0)),
		DLQ: &pulsar.DLQPolicy{MaxDeliveries: 1, DeadLetterTopic: deadLetters, InitialSubscriptionName: "dead-letters"},
	})
	require.NoError(t, f.produceWith(second, map[string]any{"id": 7, "note": "rush"}))
	c.Nack(f.take(c.Receive, 1)[0])
	f.untilBacklog(0)

	_, err := f.dlq("redrive", deadLetters)
	require.NoError(t, err)
	require.Equal(t, 1, versionOf(t, f.take(c.Receive, 1)[0]))
	require.Len(t, f.schemas(), 2)
}

func TestALetterBringsItsSchemaToAnotherTarget(t *testing.T) {
	f := start(t)
	f.deadLetterAfter(1)
	own := orderOf(noteField, idField)
	require.NoError(t, f.produceWith(own, map[string]any{"id": 7, "note": "rush"}))
	c := f.consumer(pulsar.ConsumerOptions{Type: pulsar.Shared, NackRedeliveryDelay: 1, NackPrecisionBit: new(int64(0))})
	for range 2 {
		c.Nack(f.take(c.Receive, 1)[0])
	}
	f.untilBacklog(0)
	f.Producer(pulsar.ProducerOptions{Topic: "prices", Schema: orderOf(priceField)})
	f.Producer(pulsar.ProducerOptions{Topic: "mended", Schema: orderOf(idField)})
	mended := f.Consumer(pulsar.ConsumerOptions{Topic: "mended", SubscriptionName: billing})

	_, err := f.dlq("redrive", deadLetters, "--to", "prices")
	require.ErrorContains(t, err, "has no default")
	_, err = f.dlq("redrive", deadLetters, "--to", "mended")
	require.NoError(t, err)
	var order map[string]any
	m := f.take(mended.Receive, 1)[0]
	require.Equal(t, 1, versionOf(t, m))
	require.NoError(t, m.GetSchemaValue(&order))
	require.Equal(t, map[string]any{"id": 7, "note": "rush"}, order)

	f.Do(http.MethodDelete, ordersSchema+"/schema", nil)
	f.Do(http.MethodPost, subscriptionPath(deadLetters, "dead-letters")+"/resetcursor/1", nil)
	_, err = f.dlq("redrive", deadLetters, "--to", "mended")
	require.NoError(t, err)
	require.Empty(t, f.take(mended.Receive, 1)[0].SchemaVersion(), "its schema is deleted")
}

func TestARedriveCopiesNoSchemaThatItsRoleMayNotSee(t *testing.T) {
	t.Parallel()
	g := rig.StartGuarded(t, func(c *config.Config) { c.Auth.AnonymousRole = "app" })
	g.Must(http.MethodPost, ordersSchema+"/schema", `{"type":"STRING"}`)
	for _, topic := range []string{deadLetters, "mended"} {
		g.Must(http.MethodPost, path(topic)+"/permissions/app", `["produce","consume"]`)
	}
	_, err := g.Producer(pulsar.ProducerOptions{Topic: deadLetters, Schema: orderOf(idField)}).Send(t.Context(), &pulsar.ProducerMessage{
		Value: map[string]any{"id": 7}, Properties: map[string]string{"REAL_TOPIC": orders, "DLQ_CAUSE": "made up"},
	})
	require.NoError(t, err)
	status, answer := g.As("app", http.MethodPost, "/api/v1/dlq/redrive", `{"topic":"`+deadLetters+`","to":"mended"}`)
	require.Equal(t, http.StatusForbidden, status, answer)
	require.Contains(t, answer, "on persistent://public/default/orders;")
}
