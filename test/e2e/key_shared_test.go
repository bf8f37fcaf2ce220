package e2e

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/murmur3"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// overKeys gives number n the key n%keys.
func overKeys(keys int) func(int) *pulsar.ProducerMessage {
	return func(n int) *pulsar.ProducerMessage {
		msg := message(n)
		msg.Key = strconv.Itoa(n % keys)
		return msg
	}
}

// repeat runs step in the background, until the returned function is called.
func (f fixture) repeat(step func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil && !f.t.Failed() {
			step(ctx)
		}
	})
	stop = func() { cancel(); running.Wait() }
	f.t.Cleanup(stop)
	return stop
}

func TestKeysKeepTheirOrderWhileConsumersRestart(t *testing.T) {
	for _, mode := range []string{config.KeySharedConsistent, config.KeySharedRanges} {
		for _, keys := range []int{2, 100} {
			t.Run(fmt.Sprintf("%s over %d keys", mode, keys), func(t *testing.T) {
				restartConsumersInTurn(start(t, func(c *config.Config) { c.Broker.KeyShared = mode }), keys)
			})
		}
	}
}

func restartConsumersInTurn(f fixture, keys int) {
	var sent, processed atomic.Int64
	rounds := make([]atomic.Int64, keys) // how many of each key are processed
	join := func() (leave func()) {
		c := f.consumer(pulsar.ConsumerOptions{Type: pulsar.KeyShared})
		stop := f.repeat(func(ctx context.Context) {
			if msg, err := c.Receive(ctx); err == nil {
				n := number(msg.Payload())
				assert.EqualValues(f.t, n/keys+1, rounds[n%keys].Add(1), "key %d is out of order", n%keys)
				assert.NoError(f.t, c.Ack(msg))
				processed.Add(1)
			}
		})
		return func() { stop(); c.Close() }
	}
	leave, p := []func(){join(), join()}, f.producer(pulsar.ProducerOptions{})
	stopSending := f.repeat(func(ctx context.Context) {
		_, err := p.Send(context.WithoutCancel(ctx), overKeys(keys)(int(sent.Load())))
		assert.NoError(f.t, err)
		sent.Add(1)
	})
	for turn := range 20 {
		leave[turn%2]()
		leave[turn%2] = join()
		round := sent.Load()/int64(keys) + 1
		for key := range rounds {
			f.until("every key has moved on", func() bool { return f.t.Failed() || rounds[key].Load() >= round })
		}
	}
	stopSending()
	f.until("all is processed", func() bool { return f.t.Failed() || processed.Load() == sent.Load() })
	require.Zero(f.t, f.billing().MsgBacklog)
}

func TestAConsumerWithoutPermitsHoldsUpOnlyItsOwnKeys(t *testing.T) {
	const keys, rounds = 100, 20
	f := start(t)
	a, b := f.socket("a", pb.Subscribe_TYPE_KEY_SHARED), f.socket("b", pb.Subscribe_TYPE_KEY_SHARED)
	f.sendAs(f.producer(pulsar.ProducerOptions{}), overKeys(keys), span(0, keys*rounds)...)

	a.grant(keys * rounds)
	for len(a.numbers) == 0 || slices.Max(a.numbers) < keys {
		a.await(len(a.numbers) + 1)
	}
	share := (len(a.numbers) - 1) * rounds // The second round has just begun.
	require.Less(t, share, keys*rounds)
	a.await(share)

	b.grant(keys * rounds)
	b.await(keys*rounds - share)
	require.IsIncreasing(t, a.numbers)
	require.IsIncreasing(t, b.numbers)
	require.Equal(t, span(0, keys*rounds), slices.Sorted(slices.Values(slices.Concat(a.numbers, b.numbers))))
}

func TestStickyRangesChooseTheConsumer(t *testing.T) {
	f := start(t)
	sticky := func(first, last int) pulsar.ConsumerOptions {
		policy, err := pulsar.NewKeySharedPolicySticky([]int{first, last})
		require.NoError(t, err)
		return pulsar.ConsumerOptions{Topic: orders, SubscriptionName: billing, Type: pulsar.KeyShared, KeySharedPolicy: policy}
	}
	var halves [2][]int
	for n := range 100 {
		half := murmur3.StringSum32(strconv.Itoa(n)) % 65536 / 32768
		halves[half] = append(halves[half], n)
	}
	low := f.consumer(sticky(0, 32767))
	f.sendAs(f.producer(pulsar.ProducerOptions{}), overKeys(100), span(0, 100)...)
	f.expect(low, halves[0]...)

	_, err := f.Client().Subscribe(sticky(32767, 65535))
	require.ErrorContains(t, err, "ConsumerAssignError")
	f.expect(f.consumer(sticky(32768, 65535)), halves[1]...)
}
