package stored

import (
	"fmt"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

const requests = kept + "/requests"

// The first has its transactions in events, and the second in a snapshot.
var accounts = []string{kept + "/debits", kept + "/credits"}

// A teller answers requests in transactions, with a message to each account.
type teller struct {
	site
	client    pulsar.Client
	requests  pulsar.Consumer
	producers []pulsar.Producer
}

func newTeller(s site, name string) teller {
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: s.URL, EnableTransaction: true, Logger: log.DefaultNopLogger()})
	require.NoError(s.T, err)
	s.T.Cleanup(client.Close)
	t := teller{site: s, client: client}
	t.requests, err = client.Subscribe(subscription(requests, "teller", pulsar.Shared))
	require.NoError(s.T, err)
	for _, topic := range accounts {
		p, err := client.CreateProducer(pulsar.ProducerOptions{Topic: topic, Name: name, DisableBatching: true})
		require.NoError(s.T, err)
		t.producers = append(t.producers, p)
	}
	return t
}

// begin leaves a transaction open, with its sends and its ack.
func (t teller) begin(request pulsar.Message, payload string) pulsar.Transaction {
	txn, err := t.client.NewTransaction(time.Hour)
	require.NoError(t.T, err)
	for _, p := range t.producers {
		t.sendMessage(p, pulsar.ProducerMessage{Payload: []byte(payload), Transaction: txn})
	}
	require.NoError(t.T, t.requests.AckWithTxn(request, txn))
	return txn
}

const transactionsPath = "/admin/v3/transactions"

// The generator dates the open one's deadline ahead, since none may be over a day away.
var transactions = story{
	name: "transactions",
	early: func(s site) {
		for _, topic := range accounts {
			s.put(topicPath(topic), nil)
			s.post(topicPath(topic)+"/deduplicationEnabled", true)
		}
		t := newTeller(s, "early")
		s.send(requests, "done", "pending")
		received := s.receive(t.requests, 2)
		require.NoError(s.T, t.begin(received[0], "committed").Commit(s.patience()))
		require.NoError(s.T, t.begin(received[1], "aborted").Abort(s.patience()))
		open := t.begin(s.receive(t.requests, 1)[0], "open").GetTxnID()
		s.notes.OpenTransaction = fmt.Sprint(open.MostSigBits, "/", open.LeastSigBits)
		s.snapshot(accounts[1])
		s.snapshot(requests)
		for _, p := range t.producers {
			// It takes the sequence id that the abort has freed.
			s.sendMessage(p, pulsar.ProducerMessage{Payload: []byte("held back"), SequenceID: new(int64(1))})
		}
	},
	late: func(s site) {
		t := newTeller(s, "late")
		s.send(requests, "done late")
		require.NoError(s.T, t.begin(s.receive(t.requests, 1)[0], "committed late").Commit(s.patience()))
	},
	check: func(s site) {
		open := rig.Get[struct{ Status string }](s.Clients, transactionsPath+"/transactionMetadata/"+s.notes.OpenTransaction)
		require.Equal(s.T, "OPEN", open.Status)
		s.expect(subscription(requests, "teller", pulsar.Shared))
		s.post(transactionsPath+"/abortTransaction/"+s.notes.OpenTransaction, nil)

		t := newTeller(s, fresh)
		request := s.receive(t.requests, 1)[0]
		require.Equal(s.T, "pending", string(request.Payload()))
		require.NoError(s.T, t.begin(request, "committed now").Commit(s.patience()))
		for _, topic := range accounts {
			s.expect(everything(topic), "committed", "held back", "committed late", "committed now")
		}
	},
}
