package stored

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors"
)

const (
	counterName = kept + "/counter"
	counterPath = "/api/v1/keyed/" + counterName
	words       = kept + "/words"
	totals      = kept + "/totals"
	// The outbox keeps what is for this topic, which is terminated.
	closed = kept + "/closed"
)

type count struct{ Letters int }

// counter adds up the lengths of each key's words, and emits the totals. While
// stop is not nil, it is the worker that writes a fixture.
func counter(stop func()) actors.Actor {
	add := func(t *actors.Turn[count], key, word string) error {
		t.State.Letters += len(word)
		return t.Emit(totals, key, fmt.Sprint(key, " ", t.State.Letters))
	}
	return actors.Keyed[count](counterName, actors.Shards(2), actors.Retry(actors.Backoff{Min: forever, Max: forever, Attempts: 2}),
		actors.On(words, func(_ context.Context, t *actors.Turn[count], m actors.Message[string]) error {
			switch {
			case m.Value == "poison":
				return actors.Permanent(errors.New("poisoned"))
			case m.Value == "stuck" && stop != nil:
				return errors.New("not today")
			case m.Value == "post":
				return t.Emit(closed, m.Key, "posted")
			case m.Value == "remind":
				t.After("far", forever)
			case m.Value == "last":
				stop()
				time.Sleep(time.Second) // for the node to hear that it is to hand out no more turns
				t.After("overdue", -20*365*24*time.Hour)
			}
			return add(t, m.Key, m.Value)
		}),
		actors.OnTimer(func(_ context.Context, t *actors.Turn[count], timer actors.Timer) error {
			return add(t, timer.Key, timer.Name)
		}))
}

// run has a worker run until ctx ends. The function that it returns ends it too, and waits.
func (s site) run(ctx context.Context, a actors.Actor) (stop func()) {
	sys, err := actors.Connect(ctx, s.URL, actors.WithAdminURL(s.AdminURL),
		actors.WithLogger(slog.New(slog.DiscardHandler)), actors.WithRegisterer(prometheus.NewRegistry()))
	require.NoError(s.T, err)
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() { ended <- sys.Run(ctx, a) }()
	stop = sync.OnceFunc(func() {
		cancel()
		err := <-ended
		sys.Close()
		require.NoError(s.T, err)
	})
	s.T.Cleanup(stop)
	return stop
}

func stateOf(key string) string { return counterPath + "/state?key=" + key }

var keyedState = story{
	name: "keyed state",
	// An actor that is deleted and made again has its target forget its first life.
	early: func(s site) {
		echo := actors.Keyed[count](kept+"/echo", actors.Shards(1), actors.On(kept+"/calls", func(_ context.Context, t *actors.Turn[count], m actors.Message[string]) error {
			return t.Emit(kept+"/echoes", m.Key, m.Value)
		}))
		s.sendMessage(s.producer(kept+"/calls"), keyed("key", "hello"))
		echoes := s.Consumer(subscription(kept+"/echoes", "listener", pulsar.Exclusive))
		for range 2 {
			stop := s.run(s.T.Context(), echo)
			s.receive(echoes, 1)
			stop()
			s.delete("/api/v1/keyed/" + kept + "/echo")
		}
	},
	late: func(s site) {
		s.put(topicPath(closed), nil)
		s.post(topicPath(closed)+"/terminate", nil)
		ctx, cancel := context.WithCancel(s.T.Context())
		defer cancel()
		stop, p, emitted := s.run(ctx, counter(cancel)), s.producer(words), s.Consumer(subscription(totals, "writer", pulsar.Exclusive))

		s.sendMessage(p, keyed("bob", "stuck"))
		s.sendChunks(words, keyed("bob", large))
		s.awaitAnswer(stateOf("bob"), "not today")
		for _, word := range []string{"one", "poison", "post", "remind"} {
			s.sendMessage(p, keyed("alice", word))
		}
		s.receive(emitted, 2)
		s.sendMessage(p, keyed("carol", "last"))
		s.receive(emitted, 1)
		stop()
		s.awaitAnswer(stateOf("carol"), "overdue")
		s.sendMessage(p, keyed("alice", "unread"))
		s.snapshot(totals)
		s.remember(stateOf("alice"), stateOf("bob"), stateOf("carol"), "/api/v1/keyed/"+kept)
	},
	check: func(s site) {
		s.expect(everything(kept+"/echoes"), "hello", "hello")
		s.delete(topicPath(closed) + "?force=true")
		s.delete(stateOf("bob"))
		s.run(s.T.Context(), counter(nil))
		s.sendMessage(s.producer(words), keyed("alice", fresh))

		want := []string{"alice 3", "alice 9", "carol 4", "alice 15", "alice 20", "bob 5", fmt.Sprint("bob ", 5+len(large)), "carol 11"}
		got := payloadsOf(s.receive(s.Consumer(subscription(totals, "checker", pulsar.Exclusive)), len(want)))
		require.ElementsMatch(s.T, want, got)
		s.expect(everything(totals), got...)
		require.Equal(s.T, []string{"posted"}, payloadsOf(s.receive(s.Consumer(everything(closed)), 1)))
		s.expect(subscription(words+"-counter-DLQ", "dead-letters", pulsar.Shared), "poison")
	},
}
