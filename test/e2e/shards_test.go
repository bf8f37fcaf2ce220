package e2e

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/work"
	"github.com/geminga-mq/geminga/internal/workers"
	"github.com/geminga-mq/geminga/test/powercut"
	"github.com/geminga-mq/geminga/test/rig"
)

func TestAKeyHasOneStateHoweverItsMessagesAreSent(t *testing.T) {
	f := start(t, idlingSoon)
	f.Do("PUT", path("in")+"/partitions", 2)
	f.Do("PUT", path("out")+"/partitions", 3)
	out := f.fromTheStart("out", "audit")
	f.work(tally)

	const keys, each = 7, 10
	sent := 0
	send := func(opts pulsar.ProducerOptions) {
		opts.Topic, opts.BatchingMaxPublishDelay = "in", time.Hour
		// Every key goes to every partition, in batches of mixed keys.
		opts.MessageRouter = func(_ *pulsar.ProducerMessage, topic pulsar.TopicMetadata) int {
			return sent % int(topic.NumPartitions())
		}
		p := f.Producer(opts)
		for i := range keys * each {
			p.SendAsync(t.Context(), &pulsar.ProducerMessage{Key: fmt.Sprint("k", i%keys), Payload: fmt.Append(nil, sent)}, nil)
			sent++
		}
		require.NoError(t, p.FlushWithCtx(t.Context()))
	}
	send(pulsar.ProducerOptions{DisableBatching: true})
	send(pulsar.ProducerOptions{CompressionType: pulsar.LZ4})
	f.Do("POST", path("in")+"/partitions", 5)
	send(pulsar.ProducerOptions{CompressionType: pulsar.ZSTD})
	send(pulsar.ProducerOptions{CompressionType: pulsar.ZLib})

	counts, seen := map[string]int{}, map[string]bool{}
	for range sent {
		m := f.nextOf(out)
		counts[m.Key()]++
		require.Equal(t, strconv.Itoa(counts[m.Key()]), m.Properties()["count"], "the emits of %s are in order", m.Key())
		seen[string(m.Payload())] = true
	}
	require.Len(t, seen, sent)
	for key := range counts {
		require.Equal(t, strconv.Itoa(4*each), string(f.tallyOf(key).State))
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It never fails.
	return data
}

func TestChunksAreJoinedAndDeadLetteredWhole(t *testing.T) {
	f := start(t)
	payload := noise(300_000)
	out := f.fromTheStart("out", "audit")
	f.work(func(turn *work.Turn) *work.Result {
		if turn.Key == "bad" || !bytes.Equal(payload, turn.Messages[0].Payload) {
			return &work.Result{Failure: &work.Failure{DeadLetterTopic: "in-tally-DLQ", DeadLetterProperties: map[string]string{"why": "bad"}}}
		}
		return tally(turn)
	})
	p := f.Producer(pulsar.ProducerOptions{Topic: "in", DisableBatching: true, EnableChunking: true, ChunkMaxMessageSize: 50_000, CompressionType: pulsar.LZ4})
	f.sendKeyed(p, "bad", string(payload))
	f.sendKeyed(p, "good", string(payload))
	require.Equal(t, "300000", f.nextOf(out).Properties()["size"])

	letter := f.nextOf(f.fromTheStart("in-tally-DLQ", "mine"))
	require.Equal(t, "bad", letter.Properties()["why"])
	require.True(t, bytes.Equal(payload, letter.Payload()))
	require.Contains(t, f.stats("in-tally-DLQ").Subscriptions, "dead-letters")
}

func TestALargeMessageReachesItsHandler(t *testing.T) {
	f := start(t)
	out := f.fromTheStart("out", "audit")
	f.work(tally)
	f.sendKeyed(f.Producer(pulsar.ProducerOptions{Topic: "in"}), "k", string(noise(2<<20)))
	m := f.nextOf(out)
	require.Equal(t, "k 2097152", m.Key()+" "+m.Properties()["size"])
}

func TestAMessageThatNoHandlerCanHaveIsADeadLetter(t *testing.T) {
	f := start(t)
	f.work(tally)
	f.sendKeyed(f.Producer(pulsar.ProducerOptions{Topic: "in"}), strings.Repeat("k", 5000), "payload")
	letter := f.nextOf(f.fromTheStart("in-tally-DLQ", "mine"))
	require.Equal(t, "payload", string(letter.Payload()))
	require.Contains(t, letter.Properties()["DLQ_CAUSE"], "the key has 5000 bytes")
}

func TestAttemptsAndTimersOutliveAPowerCut(t *testing.T) {
	f := start(t, idlingSoon)
	stop := f.work(func(turn *work.Turn) *work.Result {
		if turn.Key == "failing" {
			return &work.Result{Failure: &work.Failure{Cause: "no", RetryAfter: 20}}
		}
		if turn.Timer != nil {
			return &work.Result{}
		}
		return &work.Result{Done: 1, Timers: []*work.Timer{{Name: "soon", Due: 1}, {Name: "late", Due: time.Now().Add(time.Hour).UnixMilli()}}}
	})
	p := f.Producer(pulsar.ProducerOptions{Topic: "in"})
	f.sendKeyed(p, "failing", "x")
	f.sendKeyed(p, "timed", "x")
	p.Close()
	f.until("both keys are stored", func() bool { return f.tallyOf("failing").Failures >= 3 && len(f.tallyOf("timed").Timers) == 2 })
	stop()
	disk := f.FS.(*powercut.Disk).CrashClone(vfs.CrashCloneCfg{})
	f.Stop()
	f.FS = disk
	f.Start()

	out := f.fromTheStart("out", "audit")
	f.work(func(turn *work.Turn) *work.Result {
		return &work.Result{Done: 1, Emits: []*work.Emit{{Topic: "out", Payload: fmt.Append(nil, turn.Timer.GetName(), " ", turn.Failures >= 3)}}}
	})
	require.ElementsMatch(t, []string{"soon false", " true"}, []string{string(f.nextOf(out).Payload()), string(f.nextOf(out).Payload())})
	require.Len(t, f.tallyOf("timed").Timers, 1)
	require.Zero(t, f.tallyOf("failing").Failures)
}

func TestInputsAreReadAfterARestartThoughNoOneAsks(t *testing.T) {
	f := start(t, idlingSoon)
	f.declareTally()
	f.Restart()
	f.sendKeyed(f.Producer(pulsar.ProducerOptions{Topic: "in"}), "k", "x")
	f.until("the message has left the input", func() bool {
		sub := f.stats("in").Subscriptions["keyed:public/default/tally"]
		return len(sub.Consumers) == 1 && sub.MsgBacklog == 0
	})
}

func TestCountsStayExactThroughUnloadsSplitsAndCrashes(t *testing.T) {
	f := start(t, deduplicating, func(c *config.Config) { c.Broker.Bundles = 1 })
	f.createSubscription("out", "audit")
	f.work(tally)
	f.work(tally)
	const keys, rounds, each = 20, 6, 200
	p := f.Producer(pulsar.ProducerOptions{Topic: "in", BatchingMaxMessages: 7})
	for round := range rounds {
		for i := range each {
			p.SendAsync(t.Context(), &pulsar.ProducerMessage{Key: fmt.Sprint(i % keys), Payload: fmt.Append(nil, round*each+i)}, nil)
		}
		require.NoError(t, p.FlushWithCtx(t.Context()))
		switch round {
		case 1:
			f.Do("PUT", "/admin/v2/namespaces/public/default/0x00000000_0xffffffff/split", nil)
		case 3:
			f.Do("PUT", "/admin/v2/namespaces/public/default/unload", nil)
		default:
			for _, a := range rig.Get[struct{ Actors []struct{ ID, Kind string } }](f.Clients, "/api/v1/actors").Actors {
				if a.Kind == []string{"forwarder", "shard", "worker"}[round%3] {
					f.Call("POST", "/api/v1/actors/restart", map[string]string{"id": a.ID})
				}
			}
		}
	}
	out := f.fromTheStart("out", "audit")
	counts := map[string]int{}
	for range rounds * each {
		m := f.nextOf(out)
		key, _ := strconv.Atoi(m.Key())
		require.Equal(t, strconv.Itoa(counts[m.Key()]*keys+key), string(m.Payload()))
		counts[m.Key()]++
		require.Equal(t, strconv.Itoa(counts[m.Key()]), m.Properties()["count"])
	}
}

func TestAnEmitThatCannotLeaveHoldsItsKeyAndSaysWhy(t *testing.T) {
	f := start(t, func(c *config.Config) { c.Broker.AutoCreateTopics = false })
	_, err := f.workClient().Join(t.Context(), tallyDeclaration())
	require.ErrorContains(t, err, "does not exist; create it first")
	f.Do("PUT", path("in"), nil)
	f.work(tally)
	p := f.Producer(pulsar.ProducerOptions{Topic: "in"})
	f.sendKeyed(p, "k", "x")
	f.until("the key says why it waits", func() bool { return strings.Contains(f.tallyOf("k").Cause, "emit to out") })
	require.Zero(t, f.tallyOf("k").Failures)
	f.Do("PUT", path("out"), nil)
	f.untilTally(1)

	f.Do("POST", path("out")+"/terminate", nil)
	f.sendKeyed(p, "k", "y")
	f.until("the outbox says why it waits", func() bool {
		return slices.ContainsFunc(f.tallyStatus().Shards, func(s workers.ShardStatus) bool {
			return len(s.Blocked) == 1 && strings.Contains(s.Blocked[0].Cause, "terminated")
		})
	})
}

func TestCallsThatWouldCorruptStateNeedForce(t *testing.T) {
	f := start(t)
	f.work(tally)
	p := f.Producer(pulsar.ProducerOptions{Topic: "in"})
	f.sendKeyed(p, "k", "x")
	f.untilTally(1)
	const name = "keyed:public/default/tally"
	sub := subscriptionPath("in", name)
	for _, call := range []string{
		"POST " + sub + "/resetcursor/0", "POST " + sub + "/skip_all", "POST " + sub + "/skip/1", "POST " + sub + "/expireMessages/0", "DELETE " + sub,
		"POST " + path("in") + "/all_subscription/expireMessages/0", "POST /admin/v2/namespaces/public/default/clearBacklog",
		"POST /admin/v2/namespaces/public/default/unsubscribe/" + url.PathEscape(name),
	} {
		method, route, _ := strings.Cut(call, " ")
		status, answer := f.Call(method, route, nil)
		require.Equal(t, http.StatusPreconditionFailed, status, call)
		require.Contains(t, string(answer), "keyed actor public/default/tally", call)
	}
	_, err := f.Client().Subscribe(pulsar.ConsumerOptions{Topic: "in", SubscriptionName: name})
	require.ErrorContains(t, err, "kept for keyed actors")

	// A forced rewind brings nothing twice.
	f.Do("POST", sub+"/resetcursor/0?force=true", nil)
	f.sendKeyed(p, "k", "y")
	f.until("all is read", func() bool { return f.stats("in").Subscriptions[name].MsgBacklog == 0 })
	f.until("all is handled", func() bool {
		return !slices.ContainsFunc(f.tallyStatus().Shards, func(s workers.ShardStatus) bool { return s.Inbox > 0 })
	})
	require.Equal(t, "2", string(f.tallyOf("k").State))
}

func TestAResetActorStartsAgainFromWhatIsStored(t *testing.T) {
	f := start(t)
	f.createSubscription("in", "keeper")
	stop := f.work(tally)
	p := f.Producer(pulsar.ProducerOptions{Topic: "in"})
	f.sendKeyed(p, "k", "x")
	f.untilTally(1)
	f.Do("DELETE", tallyPath+"/state?key=k", nil)
	require.False(t, f.tallyOf("k").HasState)
	f.sendKeyed(p, "k", "y")
	f.untilTally(1)

	f.Do("DELETE", tallyPath, nil)
	f.until("the worker has declared it again", func() bool { return f.status("GET", tallyPath) == http.StatusOK })
	f.untilTally(2)

	stop()
	f.Do("DELETE", tallyPath+"/inputs?topic=in", nil)
	require.Empty(t, f.tallyStatus().Inputs)
	require.Len(t, f.stats("in").Subscriptions, 1)
	require.Equal(t, "2", string(f.tallyOf("k").State))
	p.Close()
	f.Do("DELETE", "/admin/v2/namespaces/public/default?force=true", nil)
	require.Equal(t, http.StatusNotFound, f.status("GET", tallyPath))
}

func TestADeclarationThatCannotHoldIsRefused(t *testing.T) {
	f := start(t)
	f.declareTally()
	for want, change := range map[string]func(*work.Declaration){
		"has 4 shards for good":     func(d *work.Declaration) { d.Shards = 5 },
		"needs 1 to 64 inputs":      func(d *work.Declaration) { d.Inputs = nil },
		"name a persistent topic":   func(d *work.Declaration) { d.Inputs[0].Topic = "non-persistent://public/default/in" },
		"not one of its partitions": func(d *work.Declaration) { d.Inputs[0].Topic = "in-partition-0" },
		"may hold up to":            func(d *work.Declaration) { d.Window = work.MaxWindow + 1 },
		"public/none does not":      func(d *work.Declaration) { d.Actor = "public/none/tally" },
	} {
		d := tallyDeclaration()
		change(d)
		_, err := f.workClient().Join(t.Context(), d)
		refusal := new(work.Refusal)
		require.ErrorAs(t, err, &refusal)
		require.Contains(t, refusal.Reason, want)
		require.False(t, refusal.Passing, want)
	}
}

func TestADrainedWorkersResultsAreCommittedBeforeItsStreamEnds(t *testing.T) {
	f := start(t)
	stream, err := f.workClient().Join(t.Context(), tallyDeclaration())
	require.NoError(t, err)
	defer stream.Close()
	f.sendKeyed(f.Producer(pulsar.ProducerOptions{Topic: "in"}), "k", "x")
	turns, err := stream.Receive()
	require.NoError(t, err)
	require.NoError(t, stream.Drain())
	result := tally(turns[0])
	result.Shard, result.Turn = turns[0].Shard, turns[0].Id
	require.NoError(t, stream.Send(result))
	_, err = stream.Receive()
	require.ErrorIs(t, err, io.EOF)
	require.Equal(t, "1", string(f.tallyOf("k").State))
}
