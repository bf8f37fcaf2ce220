package observecmd_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/observecmd"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/test/rig"
)

// clearScreen is what a hostile key would have a terminal do.
const clearScreen = "\x1b[2J"

// backlogged returns a node where billing has two messages of orders to ack.
func backlogged(t *testing.T) *rig.Node {
	node := rig.Start(t)
	node.Do(http.MethodPut, "/admin/v2/persistent/public/default/orders/subscription/billing", nil)
	p := node.Producer(pulsar.ProducerOptions{Topic: "orders", DisableBatching: true})
	for range 2 {
		_, err := p.Send(t.Context(), &pulsar.ProducerMessage{Key: "k" + clearScreen})
		require.NoError(t, err)
	}
	return node
}

func run(t *testing.T, node *rig.Node, args ...string) (cli.Status, string) {
	return runAt(t, node.AdminURL, args...)
}

func runAt(t *testing.T, adminURL string, args ...string) (cli.Status, string) {
	var out strings.Builder
	root := &cobra.Command{Use: "geminga"}
	root.AddCommand(observecmd.NewExplain(), observecmd.NewTop(), observecmd.NewReady())
	rest.AddFlags(root)
	root.SetArgs(append(args, "--admin-url", adminURL))
	root.SetOut(&out)
	root.SetErr(&out)
	return cli.Execute(t.Context(), root), out.String()
}

func TestExplainPrintsTheOldestMessageTheCauseAndTheRemedy(t *testing.T) {
	node := backlogged(t)
	status, out := run(t, node, "explain", "orders", "-s", "billing")
	require.Equal(t, cli.OK, status, out)
	require.Regexp(t, `^Subscription  billing on persistent://public/default/orders
Backlog       2 \(0 in flight, 0 delayed, 2 waiting\)
Oldest        \d+:0, key "k\\x1b\[2J", \w+ old, with no consumer
Cause         No consumer is connected.*
Remedy        Start a consumer.*
$`, out)
	_, out = run(t, node, "explain", "orders", "-s", "billing", "--json")
	require.Contains(t, out, `"cause":"no_consumer"`)
}

func TestTopShowsTopicsBacklogsAndActors(t *testing.T) {
	node := backlogged(t)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		status, out := run(t, node, "top", "-n", "2", "--interval", "100ms", "--rows", "50")
		require.Equal(c, cli.OK, status, out)
		require.Equal(c, 2, strings.Count(out, "nodes 1  topics 1  "), out)
		require.Regexp(c, `TOPIC\n.* public/default/orders\n`, out)
		require.Regexp(c, `SUBSCRIPTION\n2 +0 +0 +0 +billing on public/default/orders\n`, out)
		require.Regexp(c, `running +dispatcher-\d+ +billing on public/default/orders\n`, out)
		require.NotContains(c, out, "\x1b")
	}, rig.Patience, time.Millisecond)
}

func TestFailuresHaveTheirStatus(t *testing.T) {
	node := backlogged(t)
	check := func(want cli.Status, says string, args ...string) {
		t.Helper()
		status, out := run(t, node, args...)
		require.Equal(t, want, status, out)
		require.Contains(t, out, says)
	}
	check(cli.NotFound, `no subscription "audit"`, "explain", "orders", "-s", "audit")
	check(cli.BadUsage, "subscription", "explain", "orders")
	check(cli.BadUsage, "at least 100ms", "top", "--interval", "0s")
	check(cli.BadUsage, "1 to 1000", "top", "--rows", "-1")
}

func TestReadyTellsANodeThatServesFromOneThatStarts(t *testing.T) {
	status, out := run(t, rig.Start(t), "ready")
	require.Equal(t, cli.OK, status, out)
	require.Equal(t, "ready\n", out)

	starting := httptest.NewServer(admin.NewDoor())
	defer starting.Close()
	status, out = runAt(t, starting.URL, "ready")
	require.Equal(t, cli.Unavailable, status, out)
	require.Contains(t, out, "the node is starting")
}
