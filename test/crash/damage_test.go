//go:build process

package crash

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

func TestASingleNodeNamesItsDamagedFileAndLosesNothing(t *testing.T) {
	t.Parallel()
	p := process{t, nodeproc.StartForTest(t, nil)}
	subscription := pulsar.ConsumerOptions{Topic: "orders", SubscriptionName: "billing"}
	payload := strings.Repeat("large", 10_000)
	p.clients().Consumer(subscription).Close()
	producer := p.clients().Producer(pulsar.ProducerOptions{Topic: "orders"})
	_, err := producer.Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte(payload)})
	require.NoError(t, err)
	producer.Close()
	require.NoError(t, p.node.Stop())
	damage := func(pattern string) (path string) {
		path, err := p.node.DamageJournal(pattern)
		require.NoError(t, err)
		return path
	}

	// Inverting the byte again mends it.
	manifest := damage("MANIFEST-*")
	require.ErrorContains(t, p.node.Restart(t.Context()), manifest+" is damaged")
	damage("MANIFEST-*")
	p.recover()
	require.NoError(t, p.node.Stop())

	// The catalog is in this table, and only a read of it meets the damage.
	table := damage("*.sst")
	require.ErrorContains(t, p.node.Restart(t.Context()), table+" is damaged")
	damage("*.sst")

	blob := damage("*.blob")
	require.NoError(t, os.Rename(blob, blob+".away"))
	require.ErrorContains(t, p.node.Restart(t.Context()), blob+" is damaged: it is missing")
	require.NoError(t, os.Rename(blob+".away", blob))
	p.recover()
	for deadline := time.Now().Add(time.Minute); p.clients().Scrape().Sum("geminga_journal_damaged") == 0; time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "the scrub has found nothing")
	}
	require.NoError(t, p.node.Stop())

	damage("*.blob")
	p.recover()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	consumer := p.clients().Consumer(subscription)
	defer consumer.Close()
	msg, err := consumer.Receive(ctx)
	require.NoError(t, err)
	require.Equal(t, payload, string(msg.Payload()))
}
