package importcmd_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/test/rig"
)

// refused checks that a dry run and a real one both fail, say why, and write nothing.
func refused(t *testing.T, from, to *rig.Node, reasons ...string) {
	t.Helper()
	for _, args := range [][]string{{"--dry-run"}, nil} {
		out := importing(t, cli.Failed, from.AdminURL, readOnly(t, to), args...)
		for _, reason := range reasons {
			require.Contains(t, out, reason)
		}
	}
}

func TestAnotherSourceIsNotTakenForTheFirst(t *testing.T) {
	t.Parallel()
	from, to := rig.Start(t, ledgersOf(3)), rig.Start(t)
	subscribe(from, "orders", "s")
	last := sendNumbers(t, from, "orders", 0, 6)[5]
	importing(t, cli.OK, from.AdminURL, to.AdminURL)

	other := func(ledger, count int) (n *rig.Node, first, end int64) {
		n = rig.Start(t, ledgersOf(ledger))
		subscribe(n, "orders", "s")
		ids := sendNumbers(t, n, "orders", 10, 10+count)
		return n, ids[0].LedgerID(), ids[count-1].LedgerID()
	}
	alike, _, _ := other(3, 8)
	refused(t, alike, to, "was imported from another topic")
	shorter, _, _ := other(3, 2)
	refused(t, shorter, to, "was imported from another topic")

	// Its ledgers lie on both sides of the bookmark, and none is long enough to have that id.
	around, first, end := other(2, 8)
	require.True(t, first < last.LedgerID() && last.LedgerID() < end && last.EntryID() == 2)
	refused(t, around, to, "was imported from another topic")

	// With nothing stored, it could be the first after a trim, but its acks are not for these messages.
	around.Do("POST", topics+"orders/subscription/s/skip_all", nil)
	await(t, func() bool { return statsOf(around, "orders").NumberOfEntries == 0 })
	refused(t, around, to, from.AdminURL, "lacks the entry that was copied last")
	require.Equal(t, "0 1 2 3 4 5", backlog(t, to, "orders", "s"))
}

func TestASourceMayChangeItsAddress(t *testing.T) {
	from, to := pair(t)
	subscribe(from, "orders", "s")
	ids := sendNumbers(t, from, "orders", 0, 6)
	importing(t, cli.OK, from.AdminURL, to.AdminURL)
	ids = append(ids, sendNumbers(t, from, "orders", 6, 7)...)
	require.Contains(t, importing(t, cli.OK, readOnly(t, from), to.AdminURL), "orders: 1 entry")

	ackOrders(t, from, "s", ids...)
	await(t, func() bool { return statsOf(from, "orders").NumberOfEntries == 0 })
	sendNumbers(t, from, "orders", 7, 8)
	refused(t, from, to, "geminga.import.source")
	to.Do("DELETE", topics+"orders/properties?key=geminga.import.source", nil)
	require.Contains(t, importing(t, cli.OK, from.AdminURL, to.AdminURL), "orders: 1 entry")
	require.Equal(t, "7", backlog(t, to, "orders", "s"))
}

func TestANodeIsAskedForSchemasByThePlainName(t *testing.T) {
	from, to := pair(t)
	const route = "/admin/v2/schemas/public/default/c%2B%2B/schema"
	from.Do("PUT", topics+"c%2B%2B", nil)
	from.Do("POST", route, map[string]string{"type": "INT64"})
	importing(t, cli.OK, from.AdminURL, to.AdminURL)
	require.Contains(t, string(to.Do("GET", route, nil)), "INT64")
}

func TestTheSourceMustLetAReaderIn(t *testing.T) {
	from, to := pair(t)
	const advice = "at the source, this topic's subscription-types-enabled must have Exclusive or Failover"
	subscribe(from, "orders", "s")
	sendNumbers(t, from, "orders", 0, 3)
	from.Do("POST", topics+"orders/subscriptionTypesEnabled", []string{"Shared"})
	refused(t, from, to, "are not enabled", advice)

	from.Do("POST", topics+"orders/subscriptionTypesEnabled", []string{"Shared", "Failover"})
	from.Do("POST", topics+"orders/maxSubscriptionsPerTopic", 1)
	refused(t, from, to, "the limit of 1 subscriptions", advice)

	from.Do("POST", topics+"orders/maxSubscriptionsPerTopic", 2)
	require.Contains(t, importing(t, cli.OK, from.AdminURL, to.AdminURL), "orders: 3 entries")
	require.JSONEq(t, `["Shared","Failover"]`, string(to.Do("GET", topics+"orders/subscriptionTypesEnabled", nil)))
}
