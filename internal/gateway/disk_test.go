package gateway_test

import (
	"net/http"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

func TestAFullDiskRefusesSendsAndNothingElse(t *testing.T) {
	t.Parallel()
	n, disk := startOnDisk(t, func(cfg *config.Config) { cfg.Node.MinFreeDisk = mebibyte })
	n.Do(http.MethodPut, namespacePath+"spare", nil)
	consumer := n.Consumer(pulsar.ConsumerOptions{Topic: topic, SubscriptionName: subscription, AckWithResponse: true})
	// Without batching, the client races with itself when it sends while it reconnects.
	producer := n.Producer(pulsar.ProducerOptions{Topic: topic})
	confirmed := 0
	trySend := func() error {
		_, err := producer.Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte("x")})
		if err == nil {
			confirmed++
		}
		return err
	}
	require.NoError(t, trySend())

	disk.full.Store(true)
	var refusal error
	await(t, func() bool {
		refusal = trySend()
		return refusal != nil
	})
	require.ErrorIs(t, refusal, pulsar.ErrProducerBlockedQuotaExceeded)
	require.ErrorContains(t, refusal, "node.min_free_disk")
	require.Equal(t, confirmed, storedEntries(n))

	for range confirmed {
		msg, err := consumer.Receive(t.Context())
		require.NoError(t, err)
		require.NoError(t, consumer.Ack(msg))
	}
	require.Zero(t, stats(n).Subscriptions[subscription].MsgBacklog)
	n.Do(http.MethodDelete, namespacePath+"spare", nil)
	connect(t, n).produce(&pb.Producer{Topic: "non-persistent://public/default/volatile"}).publish("needs no disk")

	disk.full.Store(false)
	await(t, func() bool { return trySend() == nil })
	require.Equal(t, confirmed, storedEntries(n))
}
