package importcmd_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/importer"
	"github.com/geminga-mq/geminga/test/pki"
	"github.com/geminga-mq/geminga/test/rig"
)

func leftOut(out string) (lines []string) {
	for line := range strings.Lines(out) {
		if text, ok := strings.CutPrefix(line, "left out"); ok {
			lines = append(lines, strings.TrimSpace(text))
		}
	}
	return lines
}

func TestACompactedViewThatIsSlowToComeIsWaitedFor(t *testing.T) {
	t.Parallel()
	to := rig.Start(t)
	from := startMock(t, []mockEntry{{4, 0, `,"partitionKey":"a"`, "a0"}, {9, 3, `,"partitionKey":"b"`, "b7"}}, []byte(
		`{"numberOfEntries":0,"lastConfirmedEntry":"10:-1","ledgers":[{"ledgerId":10,"entries":0}],"compactedLedger":{"ledgerId":11,"entries":2}}`))
	require.Contains(t, importing(t, importer.Incomplete, from.url, to.AdminURL,
		"--from-service", from.service, "--from-token-file", pki.File(t, []byte(mockToken))), "orders: 2 entries")
	require.Equal(t, 2, statsOf(to, "orders-partition-1").NumberOfEntries)
}

// Pulsar stores a chunk as often as it is sent, and a subscription may have acked only one copy.
func TestAChunkThatTheSourceHasTwiceIsCopiedTwice(t *testing.T) {
	t.Parallel()
	to := rig.Start(t)
	const chunk = `,"uuid":"till-0","numChunksFromMsg":2,"totalChunkMsgSize":2,"chunkId":`
	from := startMock(t, []mockEntry{{4, 0, chunk + "0", "a"}, {4, 1, chunk + "0", "a"}, {4, 2, chunk + "1", "b"}}, []byte(
		`{"numberOfEntries":0,"lastConfirmedEntry":"10:-1","ledgers":[{"ledgerId":10,"entries":0}],"compactedLedger":{"ledgerId":11,"entries":3}}`))
	require.Contains(t, importing(t, importer.Incomplete, from.url, to.AdminURL,
		"--from-service", from.service, "--from-token-file", pki.File(t, []byte(mockToken))), "orders: 3 entries")
}

// Pulsar's TTL moves a reader's cursor like any other, though retention keeps the entries.
func TestEntriesThatATTLTakesFromTheReaderAreCopied(t *testing.T) {
	for name, expired := range map[string]int64{"some": 2, "all the rest": 4} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var entries []mockEntry
			for i := range int64(8) {
				entries = append(entries, mockEntry{i / 4 * 9, i % 4, "", "kept"})
			}
			from, to := startMock(t, entries, nil), rig.Start(t)
			from.expired.Store(expired)
			importing(t, importer.Incomplete, from.url, to.AdminURL, "--from-service", from.service, "--from-token-file", pki.File(t, []byte(mockToken)))
			require.Equal(t, 8, statsOf(to, "orders-partition-1").NumberOfEntries)
		})
	}
}

// Pulsar answers its lookup with 404, unless it may create topics.
func TestAPartitionThatWasNeverUsedIsNotLookedUp(t *testing.T) {
	t.Parallel()
	from, to := startMock(t, []mockEntry{{9, 2, "", "a"}, {9, 3, "", "b"}}, nil), rig.Start(t)
	require.Contains(t, importing(t, importer.Incomplete, from.url, to.AdminURL, "--from-token-file", pki.File(t, []byte(mockToken))), "orders: 2 entries")
}

func TestWhatOnlyPulsarSends(t *testing.T) {
	t.Parallel()
	to := rig.Start(t)
	from := startMock(t, []mockEntry{
		{0, 0, "", "acked"},
		{0, 1, `,"replicatedFrom":"west","schemaVersion":"AAAAAAAAAAQ="`, "replicated"},
		{0, 2, "", "acked"},
		{0, 3, "", ""},
		{9, 0, "", "acked"},
		{9, 1, `,"txnidMostBits":1,"txnidLeastBits":2,"schemaVersion":"AAAAAAAAAAQ="`, "committed"},
		{9, 2, `,"schemaVersion":"AAAAAAAAAAA="`, "orphan"},
		{9, 3, "", ""},
	}, nil)
	importing(t, cli.Denied, from.url, to.AdminURL)
	flags := []string{"--from-service", from.service, "--from-token-file", pki.File(t, []byte(mockToken))}

	foreseen := leftOut(importing(t, importer.Incomplete, from.url, readOnly(t, to), append(flags, "--dry-run")...))
	want := []string{
		`public/east/old: `,
		`public: the role "team-*"`,
		`public/default: replication between ["east" "west"]`,
		`public/default: the policy "encryption_required"`,
		`public/default: the policy "offload_policies"`,
		`public/default: the policy "offload_threshold"`,
		`persistent://public/default/stray-partition-0: the topic`,
		`persistent://public/default/gone: its grants`,
		`persistent://public/default/orders: the replication of subscription "eu/bill ing"`,
		`persistent://public/default/orders: the policy "entryFilters"`,
		`persistent://public/default/orders: replication between`,
	}
	require.True(t, slices.EqualFunc(foreseen, want, strings.HasPrefix), strings.Join(foreseen, "\n"))

	out := importing(t, importer.Incomplete, from.url, to.AdminURL, flags...)
	require.NotContains(t, out, "hunter2")
	require.Equal(t, foreseen, leftOut(out)[:len(foreseen)])
	require.Contains(t, leftOut(out)[len(foreseen)], "version 0 of its schema, which the source has deleted")
	require.True(t, from.dropped.Load())
	require.Contains(t, importing(t, importer.Incomplete, from.url, to.AdminURL, flags...), "orders: 0 entries")

	own := rig.Get[[]string](to.Clients, "/admin/v2/clusters")
	require.Equal(t, own, rig.Get[[]string](to.Clients, public+"/replication"))
	require.Equal(t, map[string][]string{"adminRoles": {"ops"}, "allowedClusters": own}, rig.Get[map[string][]string](to.Clients, "/admin/v2/tenants/public"))
	require.Empty(t, to.Do("GET", topics+"orders/replication", nil))
	require.Equal(t, 3, rig.Get[int](to.Clients, topics+"orders/maxProducers"))
	require.Equal(t, 5, rig.Get[int](to.Clients, topics+"orders/maxConsumers"))
	require.Contains(t, string(to.Do("GET", public+"/dispatchRate", nil)), "5000")
	require.Contains(t, string(to.Do("GET", public+"/backlogQuotaMap", nil)), "1048576")
	require.Equal(t, map[string]string{"cost": "42"}, rig.Get[map[string]string](to.Clients, public+"/properties"))
	require.Len(t, rig.Get[[]string](to.Clients, topics[:len(topics)-1]), 3)
	require.Contains(t, string(to.Do("GET", "/admin/v2/schemas/public/default/__transaction_c%2B%2B/schema", nil)), "INT64")
	require.Equal(t, []string{"eu/bill ing"}, rig.Get[[]string](to.Clients, topics+"orders-partition-1/subscriptions"))
	require.Equal(t, 6, statsOf(to, "orders-partition-1").NumberOfEntries)

	got := receive(t, to.Consumer(pulsar.ConsumerOptions{Topic: "orders-partition-1", SubscriptionName: "eu/bill ing"}), 3)
	require.Equal(t, "replicated committed orphan", payloads(got))
	require.False(t, got[0].IsReplicated())
	require.Equal(t, make([]byte, 8), got[1].SchemaVersion())
	require.Empty(t, got[2].SchemaVersion())
}
