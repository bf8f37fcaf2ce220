package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli/dlqcmd"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/test/rig"
)

const deadLetters = "orders-billing-DLQ"

func (f fixture) deadLetterAfter(redeliveries uint32) {
	f.createSubscription("orders", "billing")
	f.Do(http.MethodPost, subscriptionPath("orders", "billing")+"/deadLetterPolicy", policy.DeadLettering{MaxRedeliveries: redeliveries})
}

func (f fixture) dlq(args ...string) (string, error) {
	var out strings.Builder
	root := &cobra.Command{SilenceUsage: true, SilenceErrors: true}
	rest.AddFlags(root)
	root.AddCommand(dlqcmd.New())
	root.SetArgs(append([]string{"dlq", "--admin-url", f.AdminURL}, args...))
	root.SetOut(&out)
	err := root.ExecuteContext(f.T.Context())
	return out.String(), err
}

func (f fixture) readDeadLetters(count int) []pulsar.Message {
	c := f.Consumer(pulsar.ConsumerOptions{Topic: deadLetters, SubscriptionName: "dead-letters"})
	defer c.Close()
	return f.take(c.Receive, count)
}

func TestAMessageThatKillsItsConsumersEndsAsADeadLetter(t *testing.T) {
	const total, poison = 1000, 415
	for name, story := range map[string]struct {
		kind    pulsar.SubscriptionType
		batched bool
	}{"Shared": {pulsar.Shared, false}, "Key_Shared": {pulsar.KeyShared, false}, "Failover": {pulsar.Failover, false}, "batches": {pulsar.Shared, true}} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.deadLetterAfter(2)
			p := f.producer(pulsar.ProducerOptions{})
			if story.batched {
				p.Close()
				p = f.batcher(10)
			}
			f.send(p, span(0, total)...)
			p.Close()
			var (
				processed []int
				deaths    int
			)
			for len(processed) < total-1 {
				c := f.consumer(pulsar.ConsumerOptions{Type: story.kind, EnableBatchIndexAcknowledgment: true})
				for len(processed) < total-1 {
					m := f.take(c.Receive, 1)[0]
					if number(m.Payload()) == poison {
						deaths++
						break
					}
					f.ack(c, m)
					processed = append(processed, number(m.Payload()))
				}
				c.Close()
				require.Less(t, deaths, 6)
				f.Restart()
			}
			require.Equal(t, slices.Delete(span(0, total), poison, poison+1), processed)
			require.Zero(t, f.billing().MsgBacklog)
			require.EqualValues(t, 1, f.stats(deadLetters).Subscriptions["dead-letters"].MsgBacklog)
			letter := f.readDeadLetters(1)[0]
			require.Equal(t, poison, number(letter.Payload()))
			require.Subset(t, letter.Properties(), map[string]string{
				"REAL_TOPIC": "persistent://public/default/orders", "REAL_SUBSCRIPTION": "billing", "DLQ_ATTEMPTS": "3",
			})
		})
	}
}

func TestDeadLettersAreListedAndRedrivenOnce(t *testing.T) {
	f := start(t)
	f.deadLetterAfter(1)
	c := f.consumer(pulsar.ConsumerOptions{Type: pulsar.Shared, NackRedeliveryDelay: 1, NackPrecisionBit: new(int64(0))})
	f.send(f.producer(pulsar.ProducerOptions{}), 0, 1, 2)
	for range 6 {
		c.Nack(f.take(c.Receive, 1)[0])
	}
	f.until("all are dead letters", func() bool { return f.billing().MsgBacklog == 0 })
	says := func(want string, args ...string) {
		t.Helper()
		out, err := f.dlq(args...)
		require.NoError(t, err)
		require.Contains(t, out, want)
	}
	says(deadLetters+"  3\n", "list")
	order := numbers(f.readDeadLetters(3))

	_, err := f.dlq("redrive", deadLetters, "-n", "0")
	require.ErrorContains(t, err, "give a number above 0")
	says("redriven: 1\n", "redrive", deadLetters, "-n", "1")
	says("redriven: 2\n", "redrive", deadLetters)
	says("redriven: 0\n", "redrive", deadLetters)
	f.ack(c, f.expect(c, order...)...)
	says(deadLetters+"  0\n", "list", "public/default")

	// After a reset they go again, since any of them may have been skipped before.
	f.Do(http.MethodPost, subscriptionPath(deadLetters, "dead-letters")+"/resetcursor/1", nil)
	says("redriven: 3\n", "redrive", deadLetters)
	require.EqualValues(t, 9, f.internals("orders").NumberOfEntries)

	_, err = f.dlq("redrive", "orders")
	require.ErrorContains(t, err, "is no dead-letter topic")
	_, err = f.dlq("redrive", "missing-DLQ")
	require.True(t, rest.Refused(err, http.StatusNotFound), err)
}

func TestARedrivenLetterKeepsItsKeysAndCountsAsNew(t *testing.T) {
	f := start(t)
	f.deadLetterAfter(1)
	c := f.consumer(pulsar.ConsumerOptions{Type: pulsar.Shared, NackRedeliveryDelay: 1, NackPrecisionBit: new(int64(0))})
	f.sendAs(f.batcher(1), func(n int) *pulsar.ProducerMessage {
		return &pulsar.ProducerMessage{Payload: message(n).Payload, OrderingKey: "lane"}
	}, 0)
	for range 2 {
		c.Nack(f.take(c.Receive, 1)[0])
	}
	f.untilBacklog(0)
	since := time.Now().UnixMilli() + 1
	f.until("the first send is in the past", func() bool { return time.Now().UnixMilli() >= since })
	_, err := f.dlq("redrive", deadLetters)
	require.NoError(t, err)

	again := f.take(c.Receive, 1)[0]
	require.Equal(t, [2]string{"", "lane"}, [2]string{again.Key(), again.OrderingKey()})
	// A TTL finds what has expired in the same way.
	found := rig.Get[struct{ LedgerID, EntryID int64 }](f.Clients, fmt.Sprint(path(orders), "/messageid/", since))
	require.Equal(t, [2]int64{again.ID().LedgerID(), 1}, [2]int64{found.LedgerID, found.EntryID})
	require.EqualValues(t, 1, again.ID().EntryID())
}
