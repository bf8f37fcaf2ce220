package importcmd_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/importcmd"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/test/rig"
)

const (
	public = "/admin/v2/namespaces/public/default"
	topics = "/admin/v2/persistent/public/default/"
)

func execute(ctx context.Context, from, to string, args ...string) (cli.Status, string) {
	var out, complaints strings.Builder
	root := &cobra.Command{Use: "geminga"}
	rest.AddFlags(root)
	root.AddCommand(importcmd.New())
	root.SetOut(&out)
	root.SetErr(&complaints)
	root.SetArgs(append([]string{"import", "--from", from, "--admin-url", to}, args...))
	return cli.Execute(ctx, root), out.String() + complaints.String()
}

func importing(t *testing.T, want cli.Status, from, to string, args ...string) string {
	t.Helper()
	status, out := execute(t.Context(), from, to, args...)
	require.Equal(t, want, status, out)
	return out
}

// pair returns two nodes whose ledgers differ in length, so that their ids do too.
func pair(t *testing.T) (from, to *rig.Node) {
	t.Parallel()
	return rig.Start(t, ledgersOf(7)), rig.Start(t, ledgersOf(5))
}

func ledgersOf(entries int) func(*config.Config) {
	return func(c *config.Config) {
		c.Broker.Ledger.MaxEntries, c.Broker.SweepInterval = entries, 20*time.Millisecond
	}
}

// watched returns an address for a node's routes, at which each request is first shown to see.
func watched(t *testing.T, n *rig.Node, see func(*http.Request)) string {
	target, err := url.Parse(n.AdminURL)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = rig.HTTP.Transport
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		see(r)
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func readOnly(t *testing.T, n *rig.Node) string {
	return watched(t, n, func(r *http.Request) {
		if r.Method != http.MethodGet {
			t.Errorf("%s %s", r.Method, r.URL)
		}
	})
}

func subscribe(n *rig.Node, topic string, names ...string) {
	for _, name := range names {
		n.Do("PUT", topics+topic+"/subscription/"+url.PathEscape(name), map[string]int{"ledgerId": -1, "entryId": -1})
	}
}

// sendNumbers sends the numbers from first up to end, an entry each, and returns their ids.
func sendNumbers(t *testing.T, n *rig.Node, topic string, first, end int) (ids []pulsar.MessageID) {
	p := n.Producer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true})
	defer p.Close()
	for i := first; i < end; i++ {
		ids = append(ids, send(t, p, &pulsar.ProducerMessage{Payload: fmt.Append(nil, i)}))
	}
	return ids
}

func send(t *testing.T, p pulsar.Producer, m *pulsar.ProducerMessage) pulsar.MessageID {
	id, err := p.Send(t.Context(), m)
	require.NoError(t, err)
	return id
}

func sendBatch(t *testing.T, p pulsar.Producer, messages ...*pulsar.ProducerMessage) {
	for _, m := range messages {
		p.SendAsync(t.Context(), m, func(pulsar.MessageID, *pulsar.ProducerMessage, error) {})
	}
	require.NoError(t, p.FlushWithCtx(t.Context()))
}

func ackOrders(t *testing.T, n *rig.Node, subscription string, ids ...pulsar.MessageID) {
	c := n.Consumer(pulsar.ConsumerOptions{Topic: "orders", SubscriptionName: subscription, AckWithResponse: true})
	defer c.Close()
	for _, id := range ids {
		require.NoError(t, c.AckID(id))
	}
}

func receive(t *testing.T, c pulsar.Consumer, count int) (got []pulsar.Message) {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	for range count {
		m, err := c.Receive(ctx)
		require.NoError(t, err)
		got = append(got, m)
	}
	return got
}

// backlog returns the payloads that wait on a subscription, if each is an entry.
func backlog(t *testing.T, n *rig.Node, topic, subscription string) string {
	stats := rig.Get[struct {
		Subscriptions map[string]struct{ MsgBacklog int }
	}](n.Clients, topics+topic+"/stats")
	require.Contains(t, stats.Subscriptions, subscription)
	c := n.Consumer(pulsar.ConsumerOptions{Topic: topic, SubscriptionName: subscription})
	defer c.Close()
	return payloads(receive(t, c, stats.Subscriptions[subscription].MsgBacklog))
}

func payloads(messages []pulsar.Message) string {
	var all []string
	for _, m := range messages {
		all = append(all, string(m.Payload()))
	}
	return strings.Join(all, " ")
}

type internalStats struct {
	NumberOfEntries    int
	LastConfirmedEntry string
	State              string
	Cursors            map[string]struct{ MarkDeletePosition, IndividuallyDeletedMessages string }
}

func statsOf(n *rig.Node, topic string) internalStats {
	return rig.Get[internalStats](n.Clients, topics+topic+"/internalStats")
}

func await(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, rig.Patience, 10*time.Millisecond)
}
