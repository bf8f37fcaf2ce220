package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

func TestFailoverFeedsOneAndHandsOverAtTheFirstUnacked(t *testing.T) {
	f := start(t)
	b, a := f.socket("b", pb.Subscribe_TYPE_FAILOVER), f.socket("a", pb.Subscribe_TYPE_FAILOVER)
	b.grant(100)
	a.grant(100)
	f.send(f.producer(pulsar.ProducerOptions{}), span(0, 10)...)
	b.await(10)
	b.confirm(0, 1, 2, 5)
	a.catchUp()
	require.Equal(t, []bool{true}, b.roles)
	require.Equal(t, []bool{false}, a.roles)
	require.Empty(t, a.numbers)
	require.Equal(t, "b", f.billing().ActiveConsumerName)

	b.hangUp()
	a.await(6)
	require.Equal(t, []bool{false, true}, a.roles)
	require.Equal(t, []int{3, 4, 6, 7, 8, 9}, a.numbers)
}

func TestAHalfAckedChunkedMessageHoldsNothingUp(t *testing.T) {
	for _, deduplicate := range []bool{false, true} {
		t.Run(fmt.Sprint("deduplication ", deduplicate), func(t *testing.T) {
			f := start(t, func(c *config.Config) { c.Broker.Deduplication = deduplicate })
			s := f.socket("first", pb.Subscribe_TYPE_SHARED)
			p := f.producer(pulsar.ProducerOptions{EnableChunking: true, ChunkMaxMessageSize: 100})
			_, err := p.Send(t.Context(), &pulsar.ProducerMessage{Payload: make([]byte, 250)})
			require.NoError(t, err)
			f.send(p, span(0, 10)...)
			require.Equal(t, []int{3 + 10}, f.ledgers())
			s.grant(100)
			s.await(3 + 10)
			s.confirm(0, 1)
			s.hangUp()

			f.expect(f.consumer(pulsar.ConsumerOptions{Type: pulsar.Shared}), span(0, 10)...)
		})
	}
}

func TestAPatternConsumerFindsANewTopic(t *testing.T) {
	for _, partitions := range []int{0, 3} {
		t.Run(fmt.Sprint(partitions, " partitions"), func(t *testing.T) {
			f := start(t)
			c := f.Consumer(pulsar.ConsumerOptions{
				TopicsPattern: "persistent://public/default/t1:.*", AutoDiscoveryPeriod: 20 * time.Millisecond,
				SubscriptionName: billing, SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest,
			})
			if partitions > 0 {
				f.Do(http.MethodPut, path("t1:t1")+"/partitions", partitions)
			}
			f.send(f.producer(pulsar.ProducerOptions{Topic: "t2:t1"}), 0)
			f.send(f.producer(pulsar.ProducerOptions{Topic: "t1:t1"}), 1)
			f.expect(c, 1)
		})
	}
}

func TestANonPersistentTopicServesOnlyWhoIsThere(t *testing.T) {
	const topic = "non-persistent://public/default/ticks"
	f := start(t)
	p := f.producer(pulsar.ProducerOptions{Topic: topic})
	f.send(p, 0)
	c := f.consumer(pulsar.ConsumerOptions{Topic: topic})
	f.until("the consumer has granted permits", func() bool {
		return f.statsAt("/admin/v2/non-persistent/public/default/ticks").Subscriptions[billing].Consumers[0].AvailablePermits > 0
	})
	f.send(p, 1, 2)
	f.expect(c, 1, 2)
	c.Close()
	f.send(p, 3)

	f.Restart()
	stats := f.statsAt("/admin/v2/non-persistent/public/default/ticks")
	require.Empty(t, stats.Subscriptions)
	require.Zero(t, stats.StorageSize)
	require.Equal(t, http.StatusNotFound, f.status(http.MethodGet, path("ticks")+"/stats"))
}
