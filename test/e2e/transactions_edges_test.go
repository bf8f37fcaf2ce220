package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"
)

func TestAnAbortedSequenceIDCanBeUsedAgain(t *testing.T) {
	f := start(t, deduplicating)
	f.createSubscription(orders, billing)
	for _, text := range []string{"aborted", "committed", "repeated"} {
		c := f.teller()
		p, err := c.CreateProducer(pulsar.ProducerOptions{Topic: orders, Name: "till", DisableBatching: true})
		require.NoError(t, err)
		x := c.begin()
		for range 2 {
			_, err = p.Send(patient(t), &pulsar.ProducerMessage{Payload: []byte(text), SequenceID: new(int64(5)), Transaction: x})
			require.NoError(t, err)
		}
		c.end(x, text != "aborted")
		c.Close()
		f.Restart()
	}
	require.Equal(t, []string{"committed"}, f.teller().readAll(orders))
}

func TestClearingABacklogSparesPendingAcks(t *testing.T) {
	for name, kind := range everyType {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			c := f.teller()
			k, x := c.consumer(kind), c.begin()
			c.send(c.producer(orders), nil, "one", "two", "three")
			require.NoError(t, k.AckWithTxn(c.expect(k, "one", "two", "three")[1], x))
			f.Do(http.MethodPost, subscriptionPath(orders, billing)+"/skip_all", nil)
			require.EqualValues(t, 1, f.billing().MsgBacklog)
			c.end(x, false)
			c.expect(k, "two")
		})
	}
}

func TestLatestIsBeforeAnOpenTransaction(t *testing.T) {
	f := start(t)
	f.createSubscription(orders, billing)
	c := f.teller()
	p, x := c.producer(orders), c.begin()
	c.send(p, nil, "before")
	c.send(p, x, "debit")
	created, err := c.Subscribe(pulsar.ConsumerOptions{Topic: orders, SubscriptionName: "late"})
	require.NoError(t, err)
	reader, err := c.CreateReader(pulsar.ReaderOptions{Topic: orders, StartMessageID: pulsar.LatestMessageID()})
	require.NoError(t, err)
	latest := pulsar.LatestMessageID()
	f.Do(http.MethodPost, subscriptionPath(orders, billing)+"/resetcursor", map[string]int64{"ledgerId": latest.LedgerID(), "entryId": latest.EntryID()})
	c.send(p, x, "credit")
	c.end(x, true)

	c.expect(created, "debit", "credit")
	c.expect(c.consumer(pulsar.Exclusive), "debit", "credit")
	m, err := reader.Next(patient(t))
	require.NoError(t, err)
	require.Equal(t, "debit", string(m.Payload()))
}

func TestAnExaminedEntrySaysThatItsTransactionHasNotCommitted(t *testing.T) {
	f := start(t)
	f.createSubscription(orders, billing)
	c := f.teller()
	p, transport := c.producer(orders), new(http.Transport)
	defer transport.CloseIdleConnections()
	label := func(route string) string {
		request, err := http.NewRequestWithContext(patient(t), http.MethodGet, f.AdminURL+path(orders)+route, nil)
		require.NoError(t, err)
		answer, err := transport.RoundTrip(request)
		require.NoError(t, err)
		defer answer.Body.Close()
		require.Equal(t, http.StatusOK, answer.StatusCode)
		state := answer.Header.Get("X-Geminga-Transaction")
		require.Equal(t, state == "aborted", answer.Header.Get("X-Pulsar-txn-aborted") == "true")
		require.Equal(t, state == "undecided", answer.Header.Get("X-Pulsar-txn-uncommitted") == "true")
		return state
	}
	for _, want := range []string{"aborted", ""} {
		x := c.begin()
		id := c.send(p, x, "debit")
		require.Equal(t, "undecided", label("/examinemessage"))
		c.send(p, nil, "plain")
		require.Empty(t, label("/examinemessage"))
		c.end(x, want == "")
		require.Equal(t, want, label(fmt.Sprintf("/ledger/%d/entry/%d", id.LedgerID(), id.EntryID())))
	}
}

func TestARedriveStopsAtAPendingAck(t *testing.T) {
	f := start(t)
	f.createSubscription(orders, billing)
	c := f.teller()
	k, err := c.Subscribe(pulsar.ConsumerOptions{Topic: deadLetters, SubscriptionName: "dead-letters", AckWithResponse: true})
	require.NoError(t, err)
	c.send(c.producer(deadLetters), nil, "one", "two")
	x := c.begin()
	require.NoError(t, k.AckWithTxn(c.expect(k, "one")[0], x))
	_, err = f.dlq("redrive", deadLetters, "--to", orders)
	require.ErrorContains(t, err, "an ack of it pending")

	c.end(x, false)
	_, err = f.dlq("redrive", deadLetters, "--to", orders)
	require.NoError(t, err)
	require.Equal(t, []string{"one", "two"}, c.readAll(orders))
}
