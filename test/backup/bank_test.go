//go:build process

package backup

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors"
	"github.com/geminga-mq/geminga/test/rig"
)

const (
	// The two sides of a transfer are in different bundles.
	debits, credits, statements = "withdrawals", "credits", "statements"
	tellers, accounts           = 4, 20
)

// A runner passes each number along these topics, and waits for each receipt.
var relay = []string{"relay-a", "relay-b", "relay-c", "relay-d", "relay-e", "relay-f"}

type (
	// A posting is one side of a transfer.
	posting struct{ Transfer, Amount int }
	balance struct{ Postings, Sum int }
)

var ledger = actors.Keyed[balance]("ledger", actors.On(debits, post), actors.On(credits, post), actors.Shards(6))

func post(_ context.Context, t *actors.Turn[balance], m actors.Message[posting]) error {
	t.State.Postings++
	t.State.Sum += m.Value.Amount
	return t.Emit(statements, m.Key, t.State)
}

// keepAccounts runs the keyed actor until the test ends.
func keepAccounts(t *testing.T, site rig.Clients) *actors.System {
	sys, err := actors.Connect(t.Context(), site.URL, actors.WithAdminURL(site.AdminURL), actors.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, sys.Run(t.Context(), ledger)) })
	t.Cleanup(func() {
		running.Wait()
		sys.Close()
	})
	return sys
}

// books are what the clients have been told.
type books struct {
	// begun counts the transfers. Of those in outcomes, true has committed and false never will.
	begun    int
	outcomes map[int]bool
	laps     int // of the relay
}

// A bank keeps a site busy.
type bank struct {
	t         *testing.T
	client    pulsar.Client
	producers map[string]pulsar.Producer
	working   sync.WaitGroup

	mu     sync.Mutex
	books  books
	closed bool
}

// keep creates a topic whose messages stay stored.
func keep(t *testing.T, site rig.Clients, topic string) {
	await(t, "subscription of "+topic, func() error {
		status, answer := site.Call(http.MethodPut, "/admin/v2/persistent/public/default/"+topic+"/subscription/untouched", nil)
		if status != http.StatusNoContent && status != http.StatusConflict {
			return fmt.Errorf("%d: %s", status, answer)
		}
		return nil
	})
}

func openBank(t *testing.T, site rig.Clients) *bank {
	b := &bank{t: t, client: connect(t, site.URL), producers: map[string]pulsar.Producer{}, books: books{outcomes: map[int]bool{}}}
	for _, topic := range append([]string{statements, debits, credits}, relay...) {
		keep(t, site, topic)
		var err error
		b.producers[topic], err = b.client.CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true, SendTimeout: -1})
		require.NoError(t, err)
	}
	for range tellers {
		b.repeat(b.transfer)
	}
	b.repeat(b.lap)
	t.Cleanup(b.close)
	return b
}

func (b *bank) note(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

func (b *bank) repeat(work func()) {
	b.working.Go(func() {
		for closed := false; !closed; b.note(func() { closed = b.closed }) {
			work()
		}
	})
}

func (b *bank) close() {
	b.note(func() { b.closed = true })
	b.working.Wait()
}

func (b *bank) told() (now books) {
	b.note(func() { now = books{b.books.begun, maps.Clone(b.books.outcomes), b.books.laps} })
	return now
}

// awaitProgress returns once more of each kind of work has been confirmed.
func (b *bank) awaitProgress() {
	before := b.told()
	await(b.t, "progress", func() error {
		if now := b.told(); len(now.outcomes) < len(before.outcomes)+20 || now.laps < before.laps+2 {
			return fmt.Errorf("%d transfers and %d laps", len(now.outcomes), now.laps)
		}
		return nil
	})
}

func (b *bank) send(topic, key string, p posting, x pulsar.Transaction) error {
	payload, err := json.Marshal(p)
	if err == nil {
		_, err = b.producers[topic].Send(context.Background(), &pulsar.ProducerMessage{Key: key, Payload: payload, Transaction: x})
	}
	return err
}

func account(n int) string { return fmt.Sprint("account-", n%accounts) }

// transfer aborts every fifth. One that fails is left to its timeout.
func (b *bank) transfer() {
	var n int
	b.note(func() { n, b.books.begun = b.books.begun, b.books.begun+1 })
	amount, commit := 1+n*37%100, n%5 != 0
	x, err := b.client.NewTransaction(20 * time.Second)
	if err == nil {
		err = b.send(debits, account(n*3), posting{n, -amount}, x)
	}
	if err == nil {
		err = b.send(credits, account(n*7+1), posting{n, amount}, x)
	}
	if err == nil && commit {
		err = x.Commit(context.Background())
	} else if err == nil {
		err = x.Abort(context.Background())
	}
	if err != nil {
		b.t.Logf("transfer %d: %v", n, err)
		time.Sleep(100 * time.Millisecond)
		return
	}
	b.note(func() { b.books.outcomes[n] = commit })
}

func (b *bank) lap() {
	for _, topic := range relay {
		assert.NoError(b.t, b.send(topic, "", posting{}, nil))
	}
	b.note(func() { b.books.laps++ })
}
