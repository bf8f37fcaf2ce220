//go:build process

package cluster

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	embedded "github.com/geminga-mq/geminga"
	"github.com/geminga-mq/geminga/actors"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

// stopWithColdDamage damages a message that no one reads, so that only a scrub can find it.
func (f fixture) stopWithColdDamage(n *nodeproc.Node) (path string) {
	client, large := f.client(f.URL()), subscription(topicName(0), untouched)
	consumer, err := client.Subscribe(large)
	f.must(err)
	consumer.Close()
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: large.Topic, SendTimeout: patience})
	f.must(err)
	_, err = producer.Send(f.t.Context(), &pulsar.ProducerMessage{Payload: []byte(strings.Repeat("large", 100_000))})
	f.must(err)
	producer.Close()
	f.ownAll(n)
	f.awaitSafeToStop(n)
	f.must(n.Stop())
	f.startAll() // This moves the message from Pebble's log to a blob file.
	f.awaitSafeToStop(n)
	f.must(n.Stop())
	path, err = n.DamageJournal("*.blob")
	f.must(err)
	return path
}

func TestRecoverWarnsOfDamageBeforeItAsks(t *testing.T) {
	t.Parallel()
	f := found(t, 1, nil)
	path := f.stopWithColdDamage(f.Nodes[0])

	out, err := geminga(t, "no\n", "cluster", "recover", "--config", f.Nodes[0].ConfigFile())
	require.ErrorContains(t, err, "nothing was changed")
	require.Contains(t, out, "whatever is in "+path)
}

func TestAHostedActorOutlivesItsNodesDamagedJournal(t *testing.T) {
	t.Parallel()
	f := found(t, 1, nil)
	n := f.Nodes[0]
	// The new journal may have a file of the same name. Holding this one open keeps it distinct.
	file, err := os.Open(f.stopWithColdDamage(n))
	f.must(err)
	defer file.Close()
	damaged, err := file.Stat()
	f.must(err)
	cfg, err := embedded.LoadConfig(n.ConfigFile())
	f.must(err)
	echo := actors.Keyed[int]("echo", actors.On("calls", func(_ context.Context, t *actors.Turn[int], m actors.Message[int]) error {
		return t.Emit("echoes", m.Key, m.Value)
	}))
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	defer cancel()
	node, err := embedded.Start(ctx, cfg, embedded.Host(echo), embedded.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil))))
	f.must(err)
	defer func() { f.must(node.Close()) }()

	f.await("new journal in a ready node", func() error {
		if inUse, err := os.Stat(file.Name()); err == nil && os.SameFile(inUse, damaged) {
			return errors.New("the damaged file is still in use")
		}
		return call(ctx, n, http.MethodGet, "/readyz")
	})
	client := f.client(node.URL())
	echoes, err := client.Subscribe(subscription("echoes", "test"))
	f.must(err)
	defer echoes.Close()
	calls, err := client.CreateProducer(pulsar.ProducerOptions{Topic: "calls", SendTimeout: patience})
	f.must(err)
	defer calls.Close()
	_, err = calls.Send(ctx, &pulsar.ProducerMessage{Key: "k", Payload: []byte("21")})
	f.must(err)
	msg, err := echoes.Receive(ctx)
	f.must(err)
	require.Equal(t, "21", string(msg.Payload()))
}
