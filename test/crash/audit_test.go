package crash

import (
	"context"
	"fmt"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

// audit sends one more message, reads every subscription up to it without
// acking, and thaws the history. The history must be frozen or new.
func (h *history) audit(clients rig.Clients) {
	ctx, cancel := context.WithTimeout(h.t.Context(), rig.Patience)
	defer cancel()
	client := clients.Client()
	defer client.Close()

	consumers := map[string]pulsar.Consumer{}
	for name := range subscriptions {
		consumers[name] = subscribe(h, client, name)
	}
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true})
	require.NoError(h.t, err)
	payload := fmt.Sprintf("audit-%d", len(h.payloads))
	receipt, err := producer.Send(ctx, &pulsar.ProducerMessage{Payload: []byte(payload)})
	require.NoError(h.t, err)
	end := idOf(receipt)
	require.True(h.t, end.after(h.highest), "id %v is given after %v", end, h.highest)

	backlogs := map[string]map[id]bool{}
	for name, consumer := range consumers {
		backlogs[name] = h.read(ctx, consumer, end)
	}
	for payload := range h.sent {
		_, found := h.ids[payload]
		require.True(h.t, found, "%s was confirmed as a duplicate, and is not stored", payload)
	}
	for name, backlog := range backlogs {
		h.settle(name, backlog)
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.senders {
		s.last = end
	}
	h.frozen = false
}

func (h *history) read(ctx context.Context, consumer pulsar.Consumer, end id) map[id]bool {
	backlog := map[id]bool{}
	for last := (id{}); last != end; {
		msg, err := consumer.Receive(ctx)
		require.NoError(h.t, err)
		at := idOf(msg.ID())
		require.True(h.t, at.after(last), "%s delivers %v after %v", consumer.Subscription(), at, last)
		h.stored(at, string(msg.Payload()))
		backlog[at], last = true, at
	}
	return backlog
}

// settle checks that each message is either acked or in the backlog, which
// also decides the acks that were in doubt.
func (h *history) settle(subscription string, backlog map[id]bool) {
	acks := h.acks[subscription]
	for at, payload := range h.payloads {
		if backlog[at] {
			require.False(h.t, acks.confirmed[at], "%s: the ack of %s at %v is undone", subscription, payload, at)
		} else {
			require.True(h.t, acks.confirmed[at] || acks.inDoubt[at], "%s: %s at %v is lost", subscription, payload, at)
			acks.confirmed[at] = true
		}
	}
	clear(acks.inDoubt)
	acks.receipts = 0
}
