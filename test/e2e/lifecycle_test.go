package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/test/rig"
)

func (f fixture) topics() []string {
	return rig.Get[[]string](f.Clients, "/admin/v2/persistent/public/default")
}

func TestASubscriptionMissesNothingOnNewPartitions(t *testing.T) {
	f := start(t)
	f.Do(http.MethodPut, path(orders)+"/partitions", 2)
	c := f.Consumer(pulsar.ConsumerOptions{Topic: orders, SubscriptionName: billing, AutoDiscoveryPeriod: 20 * time.Millisecond})
	f.createSubscription(orders, "absent")

	f.Do(http.MethodPost, path(orders)+"/partitions", 5)
	f.send(f.producer(pulsar.ProducerOptions{
		MessageRouter: func(msg *pulsar.ProducerMessage, topic pulsar.TopicMetadata) int {
			return number(msg.Payload) % int(topic.NumPartitions())
		},
	}), span(0, 5)...)
	for _, msg := range f.take(c.Receive, 5) {
		require.EqualValues(t, number(msg.Payload()), msg.ID().PartitionIdx())
	}

	f.Restart()
	late := f.Consumer(pulsar.ConsumerOptions{Topic: orders, SubscriptionName: "absent"})
	require.ElementsMatch(t, span(0, 5), numbers(f.take(late.Receive, 5)))
}

func TestATerminatedTopicIsReadButNotWritten(t *testing.T) {
	f := start(t)
	f.createSubscription(orders, billing)
	p := f.doomedProducer(pulsar.ProducerAccessModeShared)
	f.send(p, 0, 1)
	f.Do(http.MethodPost, path(orders)+"/terminate", nil)
	p.requireGivenUp(1)

	f.Restart()
	_, err := f.Client().CreateProducer(pulsar.ProducerOptions{Topic: orders})
	require.ErrorContains(t, err, "TopicTerminatedError")
	c := f.consumer(pulsar.ConsumerOptions{})
	f.ack(c, f.expect(c, 0, 1)...)
	require.Zero(t, f.billing().MsgBacklog)
}

func TestARecreatedTopicSharesNothingWithTheDeleted(t *testing.T) {
	const namespace = "/admin/v2/namespaces/public/default"
	for name, remove := range map[string]func(fixture){
		"topic": func(f fixture) { f.Do(http.MethodDelete, path(orders), nil) },
		"namespace": func(f fixture) {
			f.Do(http.MethodDelete, namespace+"?force=true", nil)
			f.Do(http.MethodPut, namespace, nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, deduplicating)
			c, p := f.consumer(pulsar.ConsumerOptions{}), f.producer(pulsar.ProducerOptions{Name: "till"})
			f.createSubscription(orders, "forgotten")
			f.send(p, 0, 1, 2)
			f.ack(c, f.expect(c, 0, 1, 2)[1])
			c.Close()
			p.Close()
			f.Do(http.MethodPost, path(orders)+"/terminate", nil)
			remove(f)
			require.Empty(t, f.topics())

			f.createSubscription(orders, billing)
			f.send(f.producer(pulsar.ProducerOptions{Name: "till"}), 3, 4, 5)
			f.Restart()
			require.Len(t, f.stats(orders).Subscriptions, 1)
			require.Equal(t, []int{3}, f.ledgers())
			f.expect(f.consumer(pulsar.ConsumerOptions{}), 3, 4, 5)
		})
	}
}

func TestATopicInUseIsDeletedOnlyByForce(t *testing.T) {
	for partitions, suffix := range map[int]string{0: "", 2: "/partitions"} {
		t.Run(fmt.Sprint(partitions, " partitions"), func(t *testing.T) {
			f := start(t, func(c *config.Config) { c.Broker.AutoCreateTopics = false })
			if partitions == 0 {
				f.Do(http.MethodPut, path(orders), nil)
			} else {
				f.Do(http.MethodPut, path(orders)+suffix, partitions)
			}
			p := f.doomedProducer(pulsar.ProducerAccessModeShared)
			require.Equal(t, http.StatusPreconditionFailed, f.status(http.MethodDelete, path(orders)+suffix))
			f.send(p, 0)

			f.Do(http.MethodDelete, path(orders)+suffix+"?force=true", nil)
			p.requireGivenUp(max(partitions, 1))
			require.Empty(t, f.topics())
		})
	}
}

func TestWithoutAutoCreationATopicMustExist(t *testing.T) {
	f := start(t, func(c *config.Config) { c.Broker.AutoCreateTopics = false })
	_, err := f.Client().CreateProducer(pulsar.ProducerOptions{Topic: orders})
	require.ErrorContains(t, err, "TopicNotFound")
	_, err = f.Client().Subscribe(pulsar.ConsumerOptions{Topic: orders, SubscriptionName: billing})
	require.ErrorContains(t, err, "TopicNotFound")
	require.Equal(t, http.StatusNotFound, f.status(http.MethodPut, subscriptionPath(orders, billing)))
	require.Empty(t, f.topics())

	f.Do(http.MethodPut, path(orders), nil)
	f.send(f.producer(pulsar.ProducerOptions{}), 0)
}

func TestWithoutAutoCreationASubscriptionMustExist(t *testing.T) {
	f := start(t, func(c *config.Config) { c.Broker.AutoCreateSubscriptions = false })
	_, err := f.Client().Subscribe(pulsar.ConsumerOptions{Topic: orders, SubscriptionName: billing})
	require.ErrorContains(t, err, "broker.auto_create_subscriptions")

	f.createSubscription(orders, billing)
	f.send(f.producer(pulsar.ProducerOptions{}), 0)
	f.expect(f.consumer(pulsar.ConsumerOptions{}), 0)
	require.Equal(t, []int{0}, numbers(f.take(f.reader(pulsar.EarliestMessageID(), false).Next, 1)))
}

func TestATopicIsCreatedWithTheConfiguredPartitions(t *testing.T) {
	f := start(t, func(c *config.Config) { c.Broker.AutoCreatePartitions = 3 })
	f.Do(http.MethodPut, path("plain"), nil)
	for topic, want := range map[string]int{orders: 3, "plain": 0} {
		c := f.consumer(pulsar.ConsumerOptions{Topic: topic})
		f.send(f.producer(pulsar.ProducerOptions{Topic: topic}), span(0, 6)...)
		require.ElementsMatch(t, span(0, 6), numbers(f.take(c.Receive, 6)))
		require.Equal(t, want, rig.Get[struct{ Partitions int }](f.Clients, path(topic)+"/partitions").Partitions)
	}
}

func TestAClientCannotCreateANamespace(t *testing.T) {
	f := start(t)
	_, err := f.Client().CreateProducer(pulsar.ProducerOptions{Topic: "persistent://public/missing/orders"})
	require.ErrorContains(t, err, "TopicNotFound")
	require.Equal(t, []string{"public/default"}, rig.Get[[]string](f.Clients, "/admin/v2/namespaces/public"))
}
