package e2e

import (
	"net/http"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
)

const defaultNamespace = "/admin/v2/namespaces/public/default/"

func inOneBundle(c *config.Config) { c.Broker.Bundles = 1 }

func (f fixture) bundleOf(topic string) string {
	f.t.Helper()
	return string(f.Do(http.MethodGet, "/lookup/v2/topic/persistent/public/default/"+topic+"/bundle", nil))
}

func TestSplitsAndUnloadsLoseNothingAndLedgerIDsGrow(t *testing.T) {
	f := start(t, inOneBundle, ledgersOf(2))
	topics, last, sent := []string{"a", "b", "c", "d"}, map[string]int64{}, 0
	for _, topic := range topics {
		f.createSubscription(topic, billing)
	}
	sendToAll := func() {
		for _, topic := range topics {
			p := f.producer(pulsar.ProducerOptions{Topic: topic})
			ids := f.send(p, span(sent, sent+4)...)
			p.Close()
			require.Greater(t, ids[0].LedgerID(), last[topic])
			last[topic] = ids[3].LedgerID()
		}
		sent += 4
	}
	onBundleOf := func(topic, verb string) { f.Do(http.MethodPut, defaultNamespace+f.bundleOf(topic)+"/"+verb, nil) }

	sendToAll()
	onBundleOf("a", "unload")
	sendToAll()
	onBundleOf("a", "split?splitAlgorithmName=topic_count_equally_divide")
	sendToAll()
	// These children are split again, and the node restarts, before they have stored anything.
	for _, topic := range topics {
		onBundleOf(topic, "split")
	}
	f.Restart()
	sendToAll()

	bundles := map[string]bool{}
	for _, topic := range topics {
		bundles[f.bundleOf(topic)] = true
		f.expect(f.consumer(pulsar.ConsumerOptions{Topic: topic}), span(0, sent)...)
	}
	require.Greater(t, len(bundles), 1)
}

func TestAConsumerKeepsItsPlaceThroughASplit(t *testing.T) {
	f := start(t, inOneBundle)
	c, p := f.consumer(pulsar.ConsumerOptions{}), f.producer(pulsar.ProducerOptions{})
	f.send(p, span(0, 4)...)
	p.Close()
	got := f.expect(c, span(0, 4)...)
	f.ack(c, got[0], got[2])

	whole := f.bundleOf(orders)
	f.Do(http.MethodPut, defaultNamespace+whole+"/split", nil)
	f.expect(c, 1, 3)
	require.NotEqual(t, whole, f.bundleOf(orders))
	require.GreaterOrEqual(t, f.status(http.MethodPut, defaultNamespace+whole+"/split"), http.StatusBadRequest)
	require.Equal(t, http.StatusNotFound, f.status(http.MethodPut, defaultNamespace+f.bundleOf(orders)+"/unload?destinationBroker=elsewhere"))
}
