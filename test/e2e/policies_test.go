package e2e

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/test/rig"
)

// setPolicy gives public/default a policy.
func setPolicy[T any](f fixture, p policy.Policy[T], value T) {
	f.t.Helper()
	f.Do(http.MethodPost, defaultNamespace+p.Namespace.Path+"?"+policy.VariantParameter+"="+p.Variant, value)
}

func (f fixture) untilBacklog(want int64) {
	f.t.Helper()
	f.until("the backlog is as expected", func() bool { return f.billing().MsgBacklog == want })
}

func (f fixture) tryProducer() error {
	p, err := f.Client().CreateProducer(pulsar.ProducerOptions{Topic: orders})
	if err == nil {
		p.Close()
	}
	return err
}

func (f fixture) tryConsumer(name string, kind pulsar.SubscriptionType) error {
	_, err := f.Client().Subscribe(pulsar.ConsumerOptions{Topic: orders, SubscriptionName: name, Type: kind})
	return err
}

func TestALongTTLKeepsWhatAShortOneExpires(t *testing.T) {
	f := start(t, sweepingOften)
	setPolicy(f, policy.MessageTTL, 3600)
	f.createSubscription(orders, billing)
	f.send(f.producer(pulsar.ProducerOptions{}), span(0, 100)...)
	time.Sleep(3 * f.Config.Broker.SweepInterval)
	require.EqualValues(t, 100, f.billing().MsgBacklog)

	f.Do(http.MethodPost, path(orders)+"/messageTTL?messageTTL=1", nil)
	f.untilBacklog(0)
}

func TestTTLSparesAMessageUntilItIsDue(t *testing.T) {
	f := start(t, sweepingOften)
	setPolicy(f, policy.MessageTTL, 1)
	f.createSubscription(orders, billing)
	f.sendAs(f.producer(pulsar.ProducerOptions{}), func(n int) *pulsar.ProducerMessage {
		return &pulsar.ProducerMessage{Payload: message(n).Payload, DeliverAfter: time.Duration(n%2) * time.Hour}
	}, 0, 1, 2)
	f.untilBacklog(1)
	f.Do(http.MethodDelete, defaultNamespace+"messageTTL", nil)
	f.expect(f.consumer(pulsar.ConsumerOptions{}), 1) // An Exclusive consumer does not wait.
}

// A deletion shows in the list of topics, which wakes none.
func TestAPolicyReachesATopicThatRests(t *testing.T) {
	f := start(t, idlingSoon, sweepingOften)
	f.createSubscription(orders, billing)
	f.createSubscription("kept", billing)
	f.Do(http.MethodPost, path("kept")+"/messageTTL", 0)
	for _, topic := range []string{orders, "kept"} {
		p := f.producer(pulsar.ProducerOptions{Topic: topic})
		f.send(p, 0, 1, 2)
		p.Close()
		f.untilIdle(topic)
	}
	setPolicy(f, policy.InactiveTopics, policy.Inactivity{Delete: true, After: 1, Mode: policy.WhenCaughtUp})
	setPolicy(f, policy.MessageTTL, 1)
	f.Restart()
	f.until("the topic has expired and gone", func() bool {
		return slices.Equal(rig.Get[[]string](f.Clients, "/admin/v2/persistent/public/default"), []string{"persistent://public/default/kept"})
	})
	f.expect(f.consumer(pulsar.ConsumerOptions{Topic: "kept"}), 0, 1, 2)
}

func TestRetentionFromTheSettingsKeepsAckedMessages(t *testing.T) {
	f := start(t, ledgersOf(2), sweepingOften, func(c *config.Config) {
		c.Namespaces = []config.Namespace{{Name: "public/default", Policies: map[string]config.Policy{"retention": {"time": "3h", "size": "10GiB"}}}}
	})
	c, p := f.consumer(pulsar.ConsumerOptions{}), f.producer(pulsar.ProducerOptions{})
	f.send(p, span(0, 6)...)
	f.ack(c, f.expect(c, span(0, 6)...)...)
	c.Close()
	p.Close()
	f.Restart()
	f.Do(http.MethodPut, path(orders)+"/unload", nil) // A topic trims as it stops.
	require.Equal(t, []int{2, 2, 2}, f.ledgers())

	f.Do(http.MethodPost, path(orders)+"/retention", policy.Kept{})
	f.until("the ledgers have gone", func() bool { return len(f.ledgers()) == 0 })
}

func TestAHeldProducerGoesOnOnceItsConsumerCatchesUp(t *testing.T) {
	f := start(t, sweepingOften)
	c, p := f.consumer(pulsar.ConsumerOptions{}), f.producer(pulsar.ProducerOptions{SendTimeout: -1})
	f.send(p, span(0, 50)...)
	setPolicy(f, policy.SizeQuota, policy.Quota{Size: 1000, Overflow: policy.HoldProducers})
	f.until("the producer is closed", func() bool { return len(f.stats(orders).Publishers) == 0 })
	require.ErrorContains(t, f.tryProducer(), "ProducerBlockedQuotaExceededError")

	sent := make(chan error, 1)
	p.SendAsync(patient(t), message(50), func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { sent <- err })
	f.ack(c, f.expect(c, span(0, 50)...)...)
	f.expect(c, 50)
	require.NoError(t, <-sent)
}

func TestAQuotaFailsSendsOrEvicts(t *testing.T) {
	f := start(t, sweepingOften)
	f.createSubscription(orders, billing)
	p := f.producer(pulsar.ProducerOptions{})
	f.sendAs(p, func(n int) *pulsar.ProducerMessage {
		return &pulsar.ProducerMessage{Payload: message(n).Payload, Key: string(make([]byte, 10_000))}
	}, span(0, 20)...)
	setPolicy(f, policy.SizeQuota, policy.Quota{Size: 105_000, Overflow: policy.FailProducers})
	f.until("the producer is closed", func() bool { return len(f.stats(orders).Publishers) == 0 })
	require.ErrorContains(t, f.tryProducer(), "ProducerBlockedQuotaExceededException")
	p.Close()

	setPolicy(f, policy.SizeQuota, policy.Quota{Size: 105_000, Overflow: policy.EvictBacklog})
	f.untilBacklog(9)
	f.expect(f.consumer(pulsar.ConsumerOptions{}), span(11, 20)...)
	require.NoError(t, f.tryProducer())
}

func TestLimitsRefuseWhatIsNew(t *testing.T) {
	f := start(t)
	f.producer(pulsar.ProducerOptions{})
	f.consumer(pulsar.ConsumerOptions{Type: pulsar.Shared})
	for _, tt := range []struct {
		path  string
		value any
		try   func() error
		want  string
	}{
		{"maxProducersPerTopic", 1, f.tryProducer, "limit of 1 producers"},
		{"maxConsumersPerTopic", 1, func() error { return f.tryConsumer("a", pulsar.Shared) }, "topic has the limit of 1 consumers"},
		{"maxConsumersPerSubscription", 1, func() error { return f.tryConsumer(billing, pulsar.Shared) }, "it has the limit of 1 consumers"},
		{"maxSubscriptionsPerTopic", 2, func() error { return f.tryConsumer("b", pulsar.Shared) }, "limit of 2 subscriptions"},
		{"subscriptionTypesEnabled", []string{"Shared"}, func() error { return f.tryConsumer("c", pulsar.Failover) }, "Failover subscriptions are not enabled"},
		{"autoSubscriptionCreation", policy.SubscriptionCreation{}, func() error { return f.tryConsumer("d", pulsar.Shared) }, `subscription "d" does not exist`},
		{"maxTopicsPerNamespace", 1, func() error {
			_, err := f.Client().CreateProducer(pulsar.ProducerOptions{Topic: "second"})
			return err
		}, "may have 1 topics"},
		{"autoTopicCreation", policy.TopicCreation{}, func() error {
			_, err := f.Client().CreateProducer(pulsar.ProducerOptions{Topic: "third"})
			return err
		}, "does not exist"},
	} {
		f.Do(http.MethodPost, defaultNamespace+tt.path, tt.value)
		require.ErrorContains(t, tt.try(), tt.want)
		f.Do(http.MethodDelete, defaultNamespace+tt.path, nil)
		require.NoError(t, tt.try(), tt.path)
	}
}

func TestAPartitionedTopicsPoliciesHoldOnEachPartition(t *testing.T) {
	f := start(t)
	setPolicy(f, policy.AutoTopicCreation, policy.TopicCreation{Allow: true, Type: policy.Partitioned, Partitions: new(3)})
	f.producer(pulsar.ProducerOptions{})
	f.Do(http.MethodPost, path(orders)+"/maxProducers", 1)
	_, err := f.Client().CreateProducer(pulsar.ProducerOptions{Topic: orders + "-partition-2"})
	require.ErrorContains(t, err, "limit of 1 producers")
}

func TestTheUnackedLimitChangesUnderAConsumer(t *testing.T) {
	f := start(t)
	setPolicy(f, policy.MaxUnackedPerConsumer, 3)
	c := f.consumer(pulsar.ConsumerOptions{Type: pulsar.Shared})
	f.send(f.producer(pulsar.ProducerOptions{}), span(0, 10)...)
	f.expect(c, 0, 1, 2)
	require.EqualValues(t, 3, f.billing().UnAckedMessages)
	setPolicy(f, policy.MaxUnackedPerSubscription, 6)
	setPolicy(f, policy.MaxUnackedPerConsumer, 0)
	f.expect(c, 3, 4, 5)
	require.EqualValues(t, 6, f.billing().UnAckedMessages)
}

func TestDeduplicationByPolicy(t *testing.T) {
	f := start(t)
	setPolicy(f, policy.Deduplication, true)
	f.createSubscription(orders, billing)
	numbered := func(n int) *pulsar.ProducerMessage {
		return &pulsar.ProducerMessage{Payload: message(n).Payload, SequenceID: new(int64(n))}
	}
	for _, sends := range [][]int{{0, 1, 2}, {1, 2, 3}} {
		p := f.producer(pulsar.ProducerOptions{Name: "p"})
		f.sendAs(p, numbered, sends...)
		p.Close()
		f.Restart()
	}
	f.expect(f.consumer(pulsar.ConsumerOptions{}), 0, 1, 2, 3)
}

func TestAMessageOverALimitIsNotStored(t *testing.T) {
	f := start(t)
	setPolicy(f, policy.MaxMessageSize, 1000)
	setPolicy(f, policy.DelayedDelivery, policy.Delays{Active: true, MaxByGo: 60_000})
	f.createSubscription(orders, billing)
	for _, msg := range []*pulsar.ProducerMessage{{Payload: make([]byte, 1000)}, {DeliverAfter: time.Hour}} {
		_, err := f.producer(pulsar.ProducerOptions{SendTimeout: 200 * time.Millisecond}).Send(patient(t), msg)
		require.Error(t, err)
	}
	require.Zero(t, f.billing().MsgBacklog)

	// A send that its client has given up on may still be on its way to the first topic.
	setPolicy(f, policy.DelayedDelivery, policy.Delays{})
	c := f.consumer(pulsar.ConsumerOptions{Topic: "invoices", Type: pulsar.Shared})
	_, err := f.producer(pulsar.ProducerOptions{Topic: "invoices"}).Send(patient(t), &pulsar.ProducerMessage{Payload: message(7).Payload, DeliverAfter: time.Hour})
	require.NoError(t, err)
	f.expect(c, 7)
}

// A rate lets a second's worth pass at once. A slow machine only adds to the time.
func TestRatesHoldMessagesBack(t *testing.T) {
	const rate, count = 100, 150
	inGroup := func(f fixture, rates policy.Group) {
		f.Do(http.MethodPut, "/admin/v2/resourcegroups/slow", rates)
		f.Do(http.MethodPost, defaultNamespace+"resourcegroup/slow", nil)
	}
	for name, limit := range map[string]func(fixture){
		"publish":        func(f fixture) { setPolicy(f, policy.PublishRate, policy.Inflow{Messages: rate}) },
		"subscription":   func(f fixture) { setPolicy(f, policy.SubscriptionDispatchRate, policy.Outflow{Messages: rate}) },
		"topic":          func(f fixture) { setPolicy(f, policy.DispatchRate, policy.Outflow{Messages: rate}) },
		"group publish":  func(f fixture) { inGroup(f, policy.Group{PublishMessages: rate}) },
		"group dispatch": func(f fixture) { inGroup(f, policy.Group{DispatchMessages: rate}) },
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			c, p := f.consumer(pulsar.ConsumerOptions{}), f.producer(pulsar.ProducerOptions{})
			limit(f)
			began := time.Now()
			f.send(p, span(0, count)...)
			f.expect(c, span(0, count)...)
			require.Greater(t, time.Since(began), (count-rate-1)*time.Second/rate)
		})
	}
}

func TestHeldSendsLeaveTheNodesCreditToOthers(t *testing.T) {
	f := start(t, func(c *config.Config) { c.Node.Memory = 64 * config.MiB })
	f.createSubscription("slow", billing)
	f.Do(http.MethodPost, path("slow")+"/publishRate", policy.Inflow{Bytes: 1})
	const producers, each = 3, 5
	sent := make(chan error, producers*each)
	for range producers {
		p := f.producer(pulsar.ProducerOptions{Topic: "slow", SendTimeout: -1})
		for range each {
			p.SendAsync(patient(t), &pulsar.ProducerMessage{Payload: make([]byte, config.MiB)},
				func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { sent <- err })
		}
	}
	errs := []error{<-sent}
	f.sendAs(f.producer(pulsar.ProducerOptions{}), func(int) *pulsar.ProducerMessage {
		return &pulsar.ProducerMessage{Payload: make([]byte, config.MiB)}
	}, span(0, 16)...)
	require.Empty(t, sent)

	f.Do(http.MethodDelete, path("slow")+"/publishRate", nil)
	for len(errs) < producers*each {
		errs = append(errs, <-sent)
	}
	require.NoError(t, errors.Join(errs...))
	require.EqualValues(t, producers*each, f.stats("slow").Subscriptions[billing].MsgBacklog)
}
