package crash

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/powercut"
	"github.com/geminga-mq/geminga/test/rig"
)

const (
	prices     = "/admin/v2/persistent/public/default/prices"
	pricedKeys = 4000 // enough for several steps
)

// withPrices starts a node on disk that has each key twice. Before each sync it
// calls the function that the result points at, if any.
func withPrices(t *testing.T, disk vfs.FS) (*rig.Node, *atomic.Pointer[func()]) {
	node, beforeSync := rig.New(t), new(atomic.Pointer[func()])
	node.FS = errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if fn := beforeSync.Load(); fn != nil && (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData) {
			(*fn)()
		}
		return nil
	}))
	node.Start()
	producer := node.Producer(pulsar.ProducerOptions{Topic: "prices", BatchingMaxMessages: 3, BatchingMaxPublishDelay: time.Hour, SendTimeout: -1})
	for n := range 2 * pricedKeys {
		msg := &pulsar.ProducerMessage{Key: fmt.Sprint(n % pricedKeys), Payload: fmt.Append(nil, n)}
		producer.SendAsync(t.Context(), msg, func(pulsar.MessageID, *pulsar.ProducerMessage, error) {})
	}
	require.NoError(t, producer.FlushWithCtx(t.Context()))
	producer.Close()
	return node, beforeSync
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(rig.Patience); !done(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain until %s", what)
	}
}

// compacted waits for the end of a run, and reports whether there has been one.
func compacted(t *testing.T, node *rig.Node) bool {
	var status string
	eventually(t, "no compaction runs", func() bool {
		status = rig.Get[struct{ Status string }](node.Clients, prices+"/compaction").Status
		return status != "RUNNING"
	})
	require.NotEqual(t, "ERROR", status)
	return status == "SUCCESS"
}

func requireSecondPrices(t *testing.T, node *rig.Node) {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	reader, err := node.Client().CreateReader(pulsar.ReaderOptions{Topic: "prices", StartMessageID: pulsar.EarliestMessageID(), ReadCompacted: true})
	require.NoError(t, err)
	defer reader.Close()
	for n := pricedKeys; n < 2*pricedKeys; n++ {
		msg, err := reader.Next(ctx)
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint(n), string(msg.Payload()))
	}
	require.False(t, reader.HasNext())
}

func TestACompactionGoesOnAfterAPowerCutAtAnyOfItsSyncs(t *testing.T) {
	t.Parallel()
	var (
		disk = powercut.New()
		mu   sync.Mutex
		cuts []*vfs.MemFS
	)
	node, beforeSync := withPrices(t, disk)
	beforeSync.Store(new(func() {
		mu.Lock()
		defer mu.Unlock()
		cuts = append(cuts, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: rand.New(rand.NewPCG(uint64(len(cuts)), 1))}))
	}))
	node.Do(http.MethodPut, prices+"/compaction", nil)
	require.True(t, compacted(t, node))
	beforeSync.Store(nil)
	node.Stop()

	resumed := 0
	for _, cut := range cuts {
		node := rig.New(t)
		node.FS = cut
		if node.Start(); compacted(t, node) {
			requireSecondPrices(t, node)
			resumed++
		}
		node.Stop()
	}
	require.GreaterOrEqual(t, resumed, 3)
}

func TestACompactorThatCrashesIsGivenItsTaskAgain(t *testing.T) {
	t.Parallel()
	node, beforeSync := withPrices(t, vfs.NewMem())
	type actor struct {
		ID, Kind string
		Restarts int
	}
	compactor := func() (found actor) {
		for _, a := range rig.Get[struct{ Actors []actor }](node.Clients, "/api/v1/actors?topic=prices").Actors {
			if a.Kind == "compactor" {
				found = a
			}
		}
		return found
	}
	// The disk gets one sync for each look, so that the run cannot end unseen.
	syncs, released := make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	beforeSync.Store(new(func() {
		select {
		case <-syncs:
		case <-released:
		}
	}))
	var asked sync.WaitGroup
	defer asked.Wait()
	defer release()
	asked.Go(func() { node.Call(http.MethodPut, prices+"/compaction", nil) })
	eventually(t, "the compactor runs", func() bool {
		select {
		case syncs <- struct{}{}:
		default:
		}
		return compactor().ID != ""
	})
	node.Do(http.MethodPost, "/api/v1/actors/restart", map[string]string{"id": compactor().ID})
	eventually(t, "it has been rebuilt", func() bool { return compactor().Restarts > 0 })
	release()
	require.True(t, compacted(t, node))
	requireSecondPrices(t, node)
	eventually(t, "it has stopped", func() bool { return compactor().ID == "" })
}
