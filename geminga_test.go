package geminga_test

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/geminga-mq/geminga"
	"github.com/geminga-mq/geminga/test/rig"
)

var quiet = geminga.WithLogger(slog.New(slog.DiscardHandler))

func settings(t *testing.T) geminga.Config {
	cfg := geminga.DefaultConfig()
	cfg.Node.DataDir, cfg.Node.MinFreeDisk, cfg.Listen.Pulsar, cfg.Listen.HTTP = t.TempDir(), 0, 0, 0
	return cfg
}

func start(t *testing.T, cfg geminga.Config) (*geminga.Node, rig.Clients) {
	t.Helper()
	node, err := geminga.Start(t.Context(), cfg, quiet)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, node.Close()) })
	return node, rig.Clients{T: t, URL: node.URL(), AdminURL: node.AdminURL()}
}

// It is not parallel, since it counts the process's goroutines.
func TestNothingOutlivesClose(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	node, clients := start(t, settings(t))
	client := clients.Client()
	_, err := client.Subscribe(pulsar.ConsumerOptions{Topic: "orders", SubscriptionName: "billing"})
	require.NoError(t, err)
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: "orders", SendTimeout: -1}) // Its timer would outlive it.
	require.NoError(t, err)
	_, err = producer.Send(t.Context(), &pulsar.ProducerMessage{})
	require.NoError(t, err)
	clients.Do(http.MethodGet, "/admin/v2/persistent/public/default/orders/stats", nil)
	client.Close()
	silent, err := net.Dial("tcp", strings.TrimPrefix(node.URL(), "pulsar://"))
	require.NoError(t, err)
	defer silent.Close()

	require.NoError(t, node.Close())
}

func TestAPortInUseIsNamedAndTheDirectoryReleased(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	free := settings(t)
	pulsar, http := free, free
	pulsar.Listen.Pulsar = taken.Addr().(*net.TCPAddr).Port
	http.Listen.HTTP = pulsar.Listen.Pulsar

	for key, cfg := range map[string]geminga.Config{"listen.pulsar": pulsar, "listen.http": http} {
		_, err = geminga.Start(t.Context(), cfg, quiet)
		require.ErrorContains(t, err, taken.Addr().String())
		require.ErrorContains(t, err, key)
	}
	start(t, free)
}

func TestADirectoryServesOneNodeAtATime(t *testing.T) {
	t.Parallel()
	cfg := settings(t)
	first, clients := start(t, cfg)
	_, err := geminga.Start(t.Context(), cfg, quiet)
	require.ErrorContains(t, err, cfg.Node.DataDir)
	require.ErrorContains(t, err, "another")
	clients.Do(http.MethodPut, "/admin/v2/tenants/shop", nil)

	require.NoError(t, first.Close())
	_, clients = start(t, cfg)
	require.Equal(t, []string{"public", "shop"}, rig.Get[[]string](clients, "/admin/v2/tenants"))
}

func TestConfiguredNamespacesExistFromTheStart(t *testing.T) {
	t.Parallel()
	cfg := settings(t)
	cfg.Namespaces = []geminga.NamespaceConfig{{Name: "shop/orders"}}
	for range 2 {
		node, clients := start(t, cfg)
		require.Equal(t, []string{"shop/orders"}, rig.Get[[]string](clients, "/admin/v2/namespaces/shop"))
		require.NoError(t, node.Close())
	}
}

func TestTheContextBoundsOnlyTheStart(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	node, err := geminga.Start(ctx, settings(t), quiet)
	cancel()
	require.NoError(t, err)
	defer node.Close()
	rig.Clients{T: t, AdminURL: node.AdminURL()}.Do(http.MethodPut, "/admin/v2/tenants/shop", nil)
}

func TestABadSettingIsNamed(t *testing.T) {
	t.Parallel()
	cfg := settings(t)
	cfg.Broker.Ledger.MaxEntries = 0
	_, err := geminga.Start(t.Context(), cfg, quiet)
	require.ErrorContains(t, err, "broker.ledger.max_entries")
}
