//go:build process

package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/apache/pulsar-client-go/pulsaradmin/pkg/utils"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/rig"
)

// The debits are in one half of the namespace, and the others in the other.
const transfers, debits, credits = namespace + "/transfers", namespace + "/withdrawals", namespace + "/credits"

// A posting is an order for a transfer, or one side of an attempt at it.
type posting struct{ Transfer, Amount, Attempt int }

// A bank takes transfers from one topic, and posts each to two others in a transaction.
type bank struct {
	fixture
	client    pulsar.Client
	orders    pulsar.Consumer
	producers map[string]pulsar.Producer

	amounts  []int // by transfer
	attempts int
	// outcomes holds, by attempt, those that are certain. True is a commit.
	outcomes map[int]bool
}

func openBank(t *testing.T) *bank {
	f := layOut(t, nodeproc.Settings{"broker.bundles": 1})
	f.must(f.MakeFragile())
	f.startAll()
	f.createNamespace(2)
	client, err := pulsar.NewClient(pulsar.ClientOptions{
		URL: f.URL(), EnableTransaction: true, Logger: log.DefaultNopLogger(), ConnectionTimeout: 3 * time.Second,
	})
	f.must(err)
	t.Cleanup(client.Close)
	b := &bank{fixture: f, client: client, producers: map[string]pulsar.Producer{}, outcomes: map[int]bool{}}
	policy := nodeproc.Steady(t.Context())
	for _, topic := range []string{transfers, debits, credits} {
		f.via(f.other()).Do(http.MethodPut, "/admin/v2/persistent/"+topic+"/subscription/"+untouched, nil)
		b.producers[topic], err = client.CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true, SendTimeout: -1, BackOffPolicyFunc: policy})
		f.must(err)
	}
	options := subscription(transfers, worked)
	options.BackOffPolicyFunc, options.NackRedeliveryDelay = policy, 100*time.Millisecond
	b.orders, err = client.Subscribe(options)
	f.must(err)
	return b
}

// spread gives the coordinators' bundle and each of the topics' a node of its own.
func (b *bank) spread(shift int) {
	bundles := b.settled()
	require.Len(b.t, bundles, len(b.Nodes))
	for i, bundle := range bundles {
		if to := b.Nodes[(i+shift)%len(b.Nodes)]; to.Name() != bundle.Owner {
			b.must(to.Move(b.t.Context(), bundle, to))
		}
	}
}

func (b *bank) post(topic string, p posting, x pulsar.Transaction) error {
	payload, err := json.Marshal(p)
	b.must(err)
	ctx, cancel := context.WithTimeout(b.t.Context(), patience)
	defer cancel()
	_, err = b.producers[topic].Send(ctx, &pulsar.ProducerMessage{Payload: payload, Transaction: x})
	return err
}

func (b *bank) order() {
	p := posting{Transfer: len(b.amounts), Amount: 1 + len(b.amounts)*37%100}
	b.amounts = append(b.amounts, p.Amount)
	b.must(b.post(transfers, p, nil))
}

// attempt works on the next order, and reports whether one came. It calls ready just
// before it ends the transaction.
func (b *bank) attempt(commit bool, ready func()) bool {
	ctx, cancel := context.WithTimeout(b.t.Context(), time.Second)
	defer cancel()
	m, err := b.orders.Receive(ctx)
	if err != nil {
		return false
	}
	var p posting
	b.must(json.Unmarshal(m.Payload(), &p))
	b.attempts++
	p.Attempt = b.attempts
	b.outcomes[p.Attempt] = false
	x, err := b.client.NewTransaction(time.Hour)
	if err == nil {
		err = b.post(credits, p, x)
	}
	if p.Amount = -p.Amount; err == nil {
		err = b.post(debits, p, x)
	}
	if err == nil {
		err = b.orders.AckWithTxn(m, x)
	}
	if err == nil {
		if ready(); !commit {
			err = x.Abort(b.t.Context())
		} else if err = x.Commit(b.t.Context()); err == nil {
			b.outcomes[p.Attempt] = true
		} else {
			delete(b.outcomes, p.Attempt)
		}
	}
	if err != nil {
		b.say("attempt %d at transfer %d: %v", p.Attempt, p.Transfer, err)
		b.giveUp(x)
		b.orders.Nack(m)
	}
	return true
}

// giveUp aborts over HTTP, since the Go client cannot after an error.
func (b *bank) giveUp(x pulsar.Transaction) {
	if x == nil {
		return
	}
	path := fmt.Sprintf("/admin/v3/transactions/abortTransaction/%d/%d", x.GetTxnID().MostSigBits, x.GetTxnID().LeastSigBits)
	b.await("the end of a failed transaction", func() error {
		b.Crashed()
		err := call(b.t.Context(), b.other(), http.MethodPost, path)
		if err != nil && (strings.Contains(err.Error(), "has ended") || strings.Contains(err.Error(), "is already")) {
			return nil
		}
		return err
	})
}

// interrupt ends the next transaction in the given way, while the first node to reach the step dies.
func (b *bank) interrupt(commit bool, step string) {
	for _, n := range b.Nodes {
		b.awaitSafeToStop(n)
	}
	b.order()
	b.order()
	b.await("a crash at "+step, func() error {
		armed := false
		b.attempt(commit, func() {
			armed = true
			b.must(b.CrashAt(step))
		})
		if !armed {
			return errors.New("no transaction has got to its end")
		}
		return nil
	})
	b.await("a node that has died", func() error {
		if b.Crashed(); b.Nodes[0].Running() && b.Nodes[1].Running() && b.Nodes[2].Running() {
			return fmt.Errorf("none has logged %q", step)
		}
		return nil
	})
	b.drain()
	b.startAll()
}

// drain carries out every order, and aborts a third of its attempts.
func (b *bank) drain() {
	b.await("the end of the orders", func() error {
		for b.attempt(b.attempts%3 != 1, func() {}) {
		}
		status, answer := b.via(b.other()).Call(http.MethodGet, "/admin/v2/persistent/"+transfers+"/stats", nil)
		var stats utils.TopicStats
		if err := json.Unmarshal(answer, &stats); err != nil || status != http.StatusOK || stats.Subscriptions[worked].MsgBacklog > 0 {
			return fmt.Errorf("status %d: %s", status, answer)
		}
		return nil
	})
}

func (b *bank) read(topic string) (postings []posting) {
	reader, err := b.client.CreateReader(pulsar.ReaderOptions{Topic: topic, StartMessageID: pulsar.EarliestMessageID()})
	b.must(err)
	defer reader.Close()
	ctx, cancel := context.WithTimeout(b.t.Context(), patience)
	defer cancel()
	for reader.HasNext() {
		m, err := reader.Next(ctx)
		b.must(err)
		var p posting
		b.must(json.Unmarshal(m.Payload(), &p))
		postings = append(postings, p)
	}
	return postings
}

func (b *bank) audit() {
	// A transaction whose beginning lost its answer stays open, and has joined nothing.
	b.await("the end of every transaction that has topics", func() error {
		type listed struct{ ProducedPartitions, AckedPartitions map[string]json.RawMessage }
		for id, x := range rig.Get[map[string]listed](b.via(b.other()), "/admin/v3/transactions/slowTransactions/0") {
			if len(x.ProducedPartitions)+len(x.AckedPartitions) > 0 {
				return fmt.Errorf("%s is unfinished", id)
			}
		}
		return nil
	})
	total, sides := 0, map[int]int{}
	for _, topic := range []string{debits, credits} {
		amounts := make([]int, len(b.amounts))
		for _, p := range b.read(topic) {
			total, sides[p.Attempt] = total+p.Amount, sides[p.Attempt]+1
			amounts[p.Transfer] += max(p.Amount, -p.Amount)
		}
		require.Equal(b.t, b.amounts, amounts, "%s must hold each transfer once", topic)
	}
	require.Zero(b.t, total)
	for attempt := 1; attempt <= b.attempts; attempt++ {
		require.Contains(b.t, []int{0, 2}, sides[attempt], "attempt %d is torn", attempt)
		if committed, certain := b.outcomes[attempt]; certain {
			require.Equal(b.t, committed, sides[attempt] == 2, "attempt %d", attempt)
		}
	}
	b.say("%d transfers in %d attempts, of which %d had an uncertain outcome", len(b.amounts), b.attempts, b.attempts-len(b.outcomes))
}

func TestABankKeepsItsTotalThroughACrashAtEachStepOfATransactionsEnd(t *testing.T) {
	t.Parallel()
	b := openBank(t)
	for i, step := range []string{
		"transaction decided", "outcome stored", "topic told of an outcome", "pending acks concluded",
		"topic stored an outcome", "outcome reached a topic", "transaction complete",
	} {
		b.spread(i)
		b.interrupt(true, step)
	}
	for i, step := range []string{"outcome stored", "pending acks concluded"} {
		b.spread(i)
		b.interrupt(false, step)
	}

	// Every bundle moves under a transaction that is open.
	b.order()
	b.await("a commit across moves", func() error {
		if !b.attempt(true, func() { b.spread(2) }) || !b.outcomes[b.attempts] {
			return fmt.Errorf("attempt %d has not committed", b.attempts)
		}
		return nil
	})
	b.drain()
	b.audit()
}
