//go:build process

package cluster

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

// Each command goes to another node than the one before, so most cross nodes.
func TestAdminCommandsWorkThroughAnyNodeAndOutliveTheOwner(t *testing.T) {
	t.Parallel()
	f, turn := found(t, 1, nil), 0
	run := func(input, line string) string {
		t.Helper()
		up := slices.DeleteFunc(slices.Clone(f.Nodes), func(n *nodeproc.Node) bool { return !n.Running() })
		turn++
		n := up[turn%len(up)]
		line = strings.ReplaceAll(line, "TOPIC", namespace+"/orders")
		out, err := geminga(t, input, append(strings.Fields(line), "--url="+n.URL(), "--admin-url="+n.AdminURL())...)
		require.NoError(t, err, line)
		return out
	}
	admin := func(line string) string { return run("", "admin "+line) }

	admin("topics create-subscription TOPIC -s billing")
	admin("topics create-subscription TOPIC -s " + untouched) // Or else what is skipped could be trimmed before the reset.
	for _, order := range []string{"one", "two", "three", "four"} {
		run(order, "produce TOPIC")
	}
	admin("namespaces set-message-ttl " + namespace + " --messageTTL 3600")
	admin("brokers update-dynamic-config -c maxProducersPerTopic -v 7")
	admin("topics update-subscription-properties TOPIC -s billing -p tier=gold")
	for range f.Nodes {
		admin("topics skip TOPIC -s billing -n 1")
	}
	for range f.Nodes {
		require.Contains(t, admin("brokers healthcheck"), "ok\n")
	}
	for range f.Nodes {
		require.Contains(t, admin("topics stats TOPIC"), `"backlogMessages": 1,`)
	}
	require.Contains(t, admin("brokers leader-broker"), `"brokerId": "`+f.catalogOwner().Name()+`"`)

	for _, b := range f.settled() {
		if b.Namespace == namespace {
			f.awaitSafeToStop(f.Node(b.Owner))
			f.kill(f.Node(b.Owner))
		}
	}
	f.await("a backlog that is served again", func() error {
		return call(t.Context(), f.other(), "GET", "/admin/v2/persistent/"+namespace+"/orders/stats")
	})
	require.Contains(t, admin("topics peek-messages TOPIC -s billing"), "\nfour\n")
	require.Contains(t, admin("topics get-subscription-properties TOPIC -s billing"), `"tier": "gold"`)
	require.Contains(t, admin("brokers get-runtime-config"), `"maxProducersPerTopic": "7"`)
	require.Contains(t, run("", "consume "+namespace+"/__change_events -s audit --from earliest -n 1"), `"message_ttl":3600`)

	admin("topics reset-cursor TOPIC -s billing -t 1h")
	require.Contains(t, admin("topics analyze-backlog TOPIC -s billing"), `"messages": 4,`)
	admin("topics truncate TOPIC")
	require.Contains(t, admin("topics stats-internal TOPIC"), `"numberOfEntries": 0,`)
}
