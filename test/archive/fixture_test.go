//go:build process

package archive

import (
	"context"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/archive"
	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/rig"
)

const (
	// patience is how long a test waits for what must happen. None measures by it.
	patience    = 3 * time.Minute
	messageSize = 16 << 10
	// perLedger messages fill a ledger, and a little under 16 of them a segment.
	perLedger = 60
	orders    = "public/default/orders"
)

func eagerly(own nodeproc.Settings) nodeproc.Settings {
	all := nodeproc.Settings{
		"archive.after": "0s", "archive.segment_size": "256KiB", "broker.ledger.max_entries": perLedger,
		"broker.sweep_interval": "100ms", "broker.deduplication": true, "node.memory": "128MiB",
	}
	maps.Copy(all, own)
	return all
}

// A site is reached through one of its nodes.
type site struct{ rig.Clients }

func via(t testing.TB, n *nodeproc.Node) site {
	return site{rig.Clients{T: t, URL: n.URL(), AdminURL: n.AdminURL()}}
}

func path(topic string) string { return "/admin/v2/persistent/" + topic }

func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(50 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain until %s", what)
	}
}

// create makes a topic that keeps all that it is sent.
func (s site) create(topic string) { s.Do(http.MethodPut, path(topic)+"/subscription/keep", nil) }

// payload is the same for the same number, and unlike any other.
func payload(n int) []byte {
	var seed [32]byte
	binary.BigEndian.PutUint64(seed[:], uint64(n))
	data := make([]byte, messageSize)
	_, _ = rand.NewChaCha8(seed).Read(data) // It cannot fail.
	return data
}

// send returns once the messages from first up to end are confirmed.
func (s site) send(topic string, first, end int) {
	s.T.Helper()
	client := s.Client()
	defer client.Close()
	p, err := client.CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true, SendTimeout: -1, MaxPendingMessages: 100})
	require.NoError(s.T, err)
	var sends sync.WaitGroup
	for n := first; n < end; n++ {
		sends.Add(1)
		p.SendAsync(s.T.Context(), &pulsar.ProducerMessage{Payload: payload(n)}, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			defer sends.Done()
			if err != nil {
				s.T.Errorf("send %d: %v", n, err)
			}
		})
	}
	sends.Wait()
}

// read gives each of a topic's first count messages to check.
func (s site) read(topic string, count int, check func(n int, payload []byte)) {
	s.T.Helper()
	ctx, cancel := context.WithTimeout(s.T.Context(), patience)
	defer cancel()
	client := s.Client()
	defer client.Close()
	var reader pulsar.Reader
	await(s.T, "the topic is served", func() bool {
		var err error
		reader, err = client.CreateReader(pulsar.ReaderOptions{Topic: topic, StartMessageID: pulsar.EarliestMessageID()})
		return err == nil
	})
	for n := range count {
		msg, err := reader.Next(ctx)
		require.NoError(s.T, err, "message %d", n)
		check(n, msg.Payload())
	}
}

func (s site) requireWhole(topic string, count int) {
	s.T.Helper()
	s.read(topic, count, func(n int, got []byte) {
		require.True(s.T, string(got) == string(payload(n)), "message %d is another", n)
	})
}

type sizes struct{ StorageSize, OffloadedStorageSize int64 }

func (s site) sizes(topic string) sizes { return rig.Get[sizes](s.Clients, path(topic)+"/stats") }

// untilArchived returns the size of orders, whose ledgers must all be full.
func (s site) untilArchived() (size int64) {
	s.T.Helper()
	await(s.T, "the whole topic is archived", func() bool {
		now := s.sizes(orders)
		size = now.StorageSize
		return size > 0 && now.OffloadedStorageSize == size
	})
	return size
}

func (s site) status() archive.Status { return rig.Get[archive.Status](s.Clients, "/api/v1/archive") }

func (s site) untilProblem(operation, cause string) {
	s.T.Helper()
	await(s.T, "the node reports "+cause, func() bool {
		return slices.ContainsFunc(s.status().Problems, func(p archive.Problem) bool { return p.Operation == operation && strings.Contains(p.Cause, cause) })
	})
}
