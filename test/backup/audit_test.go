//go:build process

package backup

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

// A saved backup comes with the books from just before it and just after.
type saved struct {
	file          string
	before, after books
}

type keyed[T any] struct {
	key   string
	value T
}

// read returns a topic's messages, of which it waits for at least so many.
func read[T any](t *testing.T, client pulsar.Client, topic string, atLeast int) (all []keyed[T]) {
	reader, err := client.CreateReader(pulsar.ReaderOptions{Topic: topic, StartMessageID: pulsar.EarliestMessageID()})
	require.NoError(t, err)
	defer reader.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for len(all) < atLeast || reader.HasNext() {
		m, err := reader.Next(ctx)
		require.NoError(t, err, "%s has %d messages, and should have %d", topic, len(all), atLeast)
		one := keyed[T]{key: m.Key()}
		require.NoError(t, json.Unmarshal(m.Payload(), &one.value))
		all = append(all, one)
	}
	return all
}

// audit checks a site that has been restored from a backup.
func (s saved) audit(t *testing.T, site rig.Clients) {
	client := connect(t, site.URL)
	s.auditRelay(t, client)
	abortOpen(t, site)
	auditAccounts(t, site, client, s.auditTransfers(t, client))
}

// auditRelay checks that the topics, whose owners differed, are of one moment.
func (s saved) auditRelay(t *testing.T, client pulsar.Client) {
	var counts []int
	for _, topic := range relay {
		counts = append(counts, len(read[posting](t, client, topic, 0)))
	}
	first, last := counts[0], counts[len(counts)-1]
	require.True(t, first-last <= 1 && slices.IsSortedFunc(counts, func(a, b int) int { return b - a }), "the relay is torn: %v", counts)
	require.GreaterOrEqual(t, last, s.before.laps)
	require.LessOrEqual(t, first, s.after.laps+1)
}

// abortOpen spares the test the timeouts of the transactions that the backup caught open.
func abortOpen(t *testing.T, site rig.Clients) {
	await(t, "end of every transaction", func() error {
		status, answer := site.Call(http.MethodGet, "/admin/v3/transactions/slowTransactions/0", nil)
		var open map[string]json.RawMessage
		if json.Unmarshal(answer, &open) == nil && status == http.StatusOK && len(open) == 0 {
			return nil
		}
		for id := range open {
			// One that is being committed refuses.
			site.Call(http.MethodPost, "/admin/v3/transactions/abortTransaction/"+strings.NewReplacer("(", "", ")", "", ",", "/").Replace(id), nil)
		}
		return fmt.Errorf("%d: %s", status, answer)
	})
}

// auditTransfers returns the balances that the postings add up to.
func (s saved) auditTransfers(t *testing.T, client pulsar.Client) map[string]balance {
	balances, sides, total := map[string]balance{}, map[int][]string{}, 0
	for _, topic := range []string{debits, credits} {
		for _, p := range read[posting](t, client, topic, 0) {
			balances[p.key] = balance{balances[p.key].Postings + 1, balances[p.key].Sum + p.value.Amount}
			sides[p.value.Transfer], total = append(sides[p.value.Transfer], topic), total+p.value.Amount
		}
	}
	for n, found := range sides {
		require.Equal(t, []string{debits, credits}, found, "transfer %d is torn", n)
		require.Less(t, n, s.after.begun)
		committed, certain := s.after.outcomes[n]
		require.True(t, committed || !certain, "transfer %d was aborted", n)
	}
	for n, committed := range s.before.outcomes {
		require.Equal(t, committed, sides[n] != nil, "transfer %d had ended before the backup", n)
	}
	require.Zero(t, total)
	t.Logf("%d transfers, of which %d had ended before the backup", len(sides), len(s.before.outcomes))
	return balances
}

// auditAccounts lets the keyed actor finish, and checks its state and its output.
func auditAccounts(t *testing.T, site rig.Clients, client pulsar.Client, want map[string]balance) {
	sys, postings := keepAccounts(t, site), 0
	for _, b := range want {
		postings += b.Postings
	}
	stated := map[string]balance{}
	for _, s := range read[balance](t, client, statements, postings) {
		require.Equal(t, stated[s.key].Postings+1, s.value.Postings, "a statement of %s is lost or doubled", s.key)
		stated[s.key] = s.value
	}
	require.Equal(t, want, stated)
	for key := range want {
		state, _, err := ledger.Get(t.Context(), sys, key)
		require.NoError(t, err)
		require.Equal(t, want[key], state, key)
	}
}
