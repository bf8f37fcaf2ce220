//go:build process

package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors"
	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/rig"
)

const (
	ticksTopic, totalsTopic = namespace + "/ticks", namespace + "/totals"
	ticksPath               = "/admin/v2/persistent/" + ticksTopic
)

// A total counts a key's ticks, and the timers that they have set and that have fired.
type total struct{ Ticks, Fired int }

func totals() *actors.KeyedActor[total] {
	return actors.Keyed[total](namespace+"/totals",
		actors.On(ticksTopic, func(_ context.Context, t *actors.Turn[total], m actors.Message[int]) error {
			t.State.Ticks++
			t.After(strconv.Itoa(t.State.Ticks), time.Second)
			return t.Emit(totalsTopic, m.Key, t.State.Ticks)
		}),
		actors.OnTimer(func(_ context.Context, t *actors.Turn[total], _ actors.Timer) error {
			t.State.Fired++
			return nil
		}))
}

// runTotals starts a worker for each node, which turns to the others when that fails.
func (f fixture) runTotals() (system *actors.System) {
	for first := range f.Nodes {
		var urls []string
		for i := range f.Nodes {
			urls = append(urls, f.Nodes[(first+i)%len(f.Nodes)].AdminURL())
		}
		s, err := actors.Connect(f.t.Context(), f.URL(), actors.WithAdminURL(strings.Join(urls, ",")), actors.WithLogger(slog.New(slog.DiscardHandler)))
		f.must(err)
		ended := make(chan error)
		go func() { ended <- s.Run(f.t.Context(), totals()) }()
		f.t.Cleanup(func() {
			f.must(<-ended)
			s.Close()
		})
		system = s
	}
	return system
}

func TestKeyedStateStaysExactThroughMovesSplitsGrowthAndAKill(t *testing.T) {
	t.Parallel()
	const keys, each = 50, 10
	f := found(t, 2, nil)
	ctx, cancel := context.WithTimeout(t.Context(), 4*patience)
	defer cancel()
	f.via(f.other()).Do(http.MethodPut, ticksPath+"/partitions", 2)
	f.via(f.other()).Consumer(subscription(totalsTopic, worked)).Close()
	system := f.runTotals()
	f.await("the actor", func() error { return call(ctx, f.other(), http.MethodGet, "/api/v1/keyed/"+namespace+"/totals") })

	rounds := 0
	// Each round has a producer of its own, which knows all partitions and spreads each key over them.
	round := func(event func()) {
		rounds++
		client := f.client(f.URL())
		defer client.Close()
		closed, markClosed := context.WithCancel(ctx)
		defer markClosed()
		sent := 0
		producer, err := client.CreateProducer(pulsar.ProducerOptions{
			Topic: ticksTopic, Name: fmt.Sprint("round", rounds), SendTimeout: -1, BatchingMaxMessages: 7,
			BackOffPolicyFunc: nodeproc.Steady(closed),
			MessageRouter: func(_ *pulsar.ProducerMessage, topic pulsar.TopicMetadata) int {
				return sent / 3 % int(topic.NumPartitions())
			},
		})
		f.must(err)
		var sending sync.WaitGroup
		defer sending.Wait()
		sending.Go(func() {
			for ; sent < keys*each; sent++ {
				producer.SendAsync(ctx, &pulsar.ProducerMessage{Key: strconv.Itoa(sent % keys), Payload: []byte("1")}, nil)
				time.Sleep(2 * time.Millisecond)
			}
			if err := producer.FlushWithCtx(ctx); err != nil {
				t.Error(err)
			}
		})
		event()
	}
	moveAll := func() {
		for _, b := range f.settled() {
			if b.Namespace == namespace {
				f.move(b, f.other(f.Node(b.Owner)))
			}
		}
	}
	round(moveAll)
	round(func() { f.via(f.other()).Do(http.MethodPost, ticksPath+"/partitions", 5) })
	round(func() { f.split(f.settled()[0]) })
	round(moveAll)
	victim := f.Node(f.settled()[0].Owner)
	f.awaitSafeToStop(victim)
	round(func() { f.kill(victim) })
	f.startAll()

	want := total{rounds * each, rounds * each}
	for key := range keys {
		f.await(fmt.Sprint("the total of key ", key), func() error {
			got, _, err := totals().Get(ctx, system, strconv.Itoa(key))
			if err == nil && got != want {
				err = fmt.Errorf("%+v, want %+v", got, want)
			}
			return err
		})
	}
	consumer, seen := f.via(f.other()).Consumer(pulsar.ConsumerOptions{Topic: totalsTopic, SubscriptionName: worked}), map[string]int{}
	for range keys * want.Ticks {
		m, err := consumer.Receive(ctx)
		f.must(err)
		var ticks int
		f.must(json.Unmarshal(m.Payload(), &ticks))
		seen[m.Key()]++
		require.Equal(t, seen[m.Key()], ticks, "the emits of key %s", m.Key())
	}
	stored := rig.Get[struct{ NumberOfEntries int }](f.via(f.other()), "/admin/v2/persistent/"+totalsTopic+"/internalStats")
	require.Equal(t, keys*want.Ticks, stored.NumberOfEntries)
}
