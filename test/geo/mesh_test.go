//go:build process

package geo

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

func crash(t *testing.T, n *nodeproc.Node) {
	require.NoError(t, n.Kill())
	require.NoError(t, n.Restart(t.Context()))
}

func TestEverySiteOfAMeshEndsWithEveryMessageOnce(t *testing.T) {
	sites := []*site{single(t, "east"), single(t, "west"), single(t, "north")}
	mesh(t, sites...)
	var writers []*writer
	for _, s := range sites {
		writers = append(writers, s.write(t))
	}
	for i, s := range sites {
		next, last := sites[(i+1)%3], sites[(i+2)%3]
		settled := s.replication(next).In
		await(t, "copies come in", func() bool { return s.replication(next).In > settled })

		// One link loses its receipts before it goes, and the other goes both ways.
		s.toward(next, deafen)
		s.toward(last, (*link).cut)
		last.toward(s, (*link).cut)
		advance(t, writers...)
		s.toward(next, (*link).cut)
		await(t, "the cut shows", func() bool { r := s.replication(next); return !r.Connected && r.Backlog > 0 })

		crash(t, []*site{s, next, last}[i].nodes[0])
		s.toward(next, (*link).heal)
		s.toward(last, (*link).heal)
		last.toward(s, (*link).heal)
		advance(t, writers...)
	}
	want := map[string]int{}
	for i, s := range sites {
		want[s.name] = writers[i].stop()
	}
	settle(t, sites...)
	for _, s := range sites {
		require.Equal(t, want, s.read(t), s.name)
	}
}

func TestReplicationGoesOnThroughAMoveAndTheDeathOfAnOwner(t *testing.T) {
	east, west := clustered(t, "east"), single(t, "west")
	mesh(t, east, west)
	writers := []*writer{east.write(t), west.write(t)}
	advance(t, writers...)

	east.toward(west, deafen)
	west.toward(east, deafen)
	advance(t, writers...)
	for _, n := range east.nodes[1:] {
		east.move(n)
		for _, act := range []func(*link){(*link).cut, (*link).heal} {
			east.toward(west, act)
			west.toward(east, act)
		}
		advance(t, writers...)
	}
	require.NoError(t, east.nodes[0].AwaitSafeToStop(t.Context(), east.nodes[2]))
	require.NoError(t, east.nodes[2].Kill())
	advance(t, writers...)

	want := map[string]int{"east": writers[0].stop(), "west": writers[1].stop()}
	settle(t, east, west)
	east.URL = east.nodes[0].URL()
	require.Equal(t, want, east.read(t))
	require.Equal(t, want, west.read(t))
}

func TestAConfirmedSynchronousSendSurvivesTheLossOfItsSite(t *testing.T) {
	east, west, north := single(t, "east"), single(t, "west"), single(t, "north")
	mesh(t, east, west, north)
	east.Do("POST", namespacePath+"/syncReplication", map[string]int{"acks": 1})
	east.toward(north, (*link).cut)
	producer := east.Producer(pulsar.ProducerOptions{Topic: "orders", Name: "east", SendTimeout: -1, DisableBatching: true})
	outcomes := make(chan error, 1000)
	sent := 0
	send := func(n int) {
		for ; n > 0; n, sent = n-1, sent+1 {
			producer.SendAsync(t.Context(), &pulsar.ProducerMessage{Payload: fmt.Append(nil, "east ", sent)}, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
				outcomes <- err
			})
		}
	}
	confirm := func(n int) {
		await(t, "the sends are confirmed", func() bool { return len(outcomes) >= n })
		for range n {
			require.NoError(t, <-outcomes)
		}
	}
	send(100)
	confirm(100)

	// With neither in reach, sends are stored here and wait. So do their repeats after a crash.
	east.toward(west, (*link).cut)
	send(50)
	await(t, "the sends are stored", func() bool { return east.replication(west).Backlog == 50 })
	crash(t, east.nodes[0])
	await(t, "the producer is back", func() bool { return east.producers() == 1 })
	impatient := east.Producer(pulsar.ProducerOptions{Topic: "other", SendTimeout: 300 * time.Millisecond})
	_, err := impatient.Send(t.Context(), &pulsar.ProducerMessage{})
	require.ErrorIs(t, err, pulsar.ErrSendTimeout)
	require.Empty(t, outcomes, "a send was confirmed that no other site has")

	east.toward(west, (*link).heal)
	confirm(50)
	send(500)
	confirm(200)
	require.NoError(t, east.nodes[0].Kill())
	require.NoError(t, east.nodes[0].Wipe())
	confirmed := 350 + len(outcomes)
	require.GreaterOrEqual(t, west.read(t)["east"], confirmed)
	require.Empty(t, north.read(t), "only where a message is published is it sent on")

	// Or else closing the producer would wait for its node.
	require.NoError(t, east.nodes[0].Restart(t.Context()))
}

// BenchmarkLag times one message at a time from its send at one site to its delivery at
// another, and to its receipt.
func BenchmarkLag(b *testing.B) {
	for _, mode := range []string{"asynchronous", "synchronous"} {
		b.Run(mode, func(b *testing.B) {
			east, west := single(b, "east"), single(b, "west")
			mesh(b, east, west)
			east.Do("POST", namespacePath+"/syncReplication", map[string]bool{"disabled": mode == "asynchronous"})
			producer := east.Producer(pulsar.ProducerOptions{Topic: "orders", DisableBatching: true})
			reader, err := west.Client().CreateReader(pulsar.ReaderOptions{Topic: "orders", StartMessageID: pulsar.EarliestMessageID()})
			require.NoError(b, err)
			receipt := make(chan time.Time, 1)
			var lags, receipts []time.Duration
			trip := func(ctx context.Context) {
				began := time.Now()
				producer.SendAsync(ctx, &pulsar.ProducerMessage{Payload: make([]byte, 1024)}, func(pulsar.MessageID, *pulsar.ProducerMessage, error) { receipt <- time.Now() })
				_, err := reader.Next(ctx)
				require.NoError(b, err)
				lags = append(lags, time.Since(began))
				receipts = append(receipts, (<-receipt).Sub(began))
			}
			trip(b.Context())
			lags, receipts = nil, nil
			for b.Loop() {
				trip(b.Context())
			}
			for name, times := range map[string][]time.Duration{"lag": lags, "receipt": receipts} {
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2].Seconds()*1000, name+"-p50-ms")
				b.ReportMetric(times[len(times)*99/100].Seconds()*1000, name+"-p99-ms")
			}
		})
	}
}
