//go:build process

package crash

import (
	"context"
	"os"
	"regexp"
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

// The checks of a start pass this damage, and the first read of the catalog meets it.
func TestASingleNodeNamesADamagedTableThatItsStartNeeds(t *testing.T) {
	t.Parallel()
	p := process{t, nodeproc.StartForTest(t, nil)}
	p.clients().Consumer(pulsar.ConsumerOptions{Topic: "orders", SubscriptionName: "billing"}).Close()
	require.NoError(t, p.node.Stop())
	p.recover() // This moves Pebble's log into the only table.
	require.NoError(t, p.node.Stop())
	table, err := p.node.DamageJournal("*.sst")
	require.NoError(t, err)

	err = p.node.Restart(t.Context())
	require.Error(t, err)
	require.Regexp(t, "geminga-node: [^\n]*"+regexp.QuoteMeta(table)+" is damaged: .*put that file back", err.Error())
}
