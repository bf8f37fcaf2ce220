package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/observe"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/test/rig"
)

const ofBilling = "?topic=" + orders + "&subscription=" + billing

// explained waits until billing is explained by a cause, with so many entries in flight.
func (f fixture) explained(cause dispatchers.Cause, inFlight int64) (e observe.Explanation) {
	f.t.Helper()
	defer func() { f.t.Logf("%s: %s %+v", e.Cause, e.Summary, e.Cursor) }()
	f.until("the cause is "+string(cause), func() bool {
		e = rig.Get[observe.Explanation](f.Clients, "/api/v1/explain"+ofBilling)
		return e.Cause == cause && (e.Cursor == nil || e.Cursor.InFlight == inFlight)
	})
	return e
}

func forCustomer(n int) *pulsar.ProducerMessage {
	m := message(n)
	m.Key = fmt.Sprint("customer-", n)
	return m
}

func plainID(id pulsar.MessageID) string { return fmt.Sprintf("%d:%d", id.LedgerID(), id.EntryID()) }

func TestExplainFollowsAMessageFromNoConsumerToItsAck(t *testing.T) {
	f := start(t)
	f.createSubscription(orders, billing)
	require.Nil(t, f.explained(dispatchers.CaughtUp, 0).Oldest)

	before := time.Now().Truncate(time.Millisecond)
	ids := f.sendAs(f.producer(pulsar.ProducerOptions{}), forCustomer, 0, 1, 2)
	e := f.explained(dispatchers.NoConsumer, 0)
	require.Contains(t, e.Summary, "3 entries")
	require.Contains(t, e.Remedy, "Start a consumer")
	require.Equal(t, []any{plainID(ids[0]), "customer-0", (*observe.Holder)(nil)}, []any{e.Oldest.ID, e.Oldest.Key, e.Oldest.Holder})
	require.WithinRange(t, e.Oldest.Published, before, time.Now())
	require.LessOrEqual(t, e.Oldest.Age, time.Since(before).Seconds())

	c := f.consumer(pulsar.ConsumerOptions{Name: "worker", Type: pulsar.Shared})
	got := f.expect(c, 0, 1, 2)
	f.ack(c, got[0], got[2])
	e = f.explained(dispatchers.AwaitingAck, 1)
	require.Equal(t, []string{plainID(ids[1]), "customer-1", "worker"}, []string{e.Oldest.ID, e.Oldest.Key, e.Oldest.Holder.Name})
	require.Equal(t, &observe.Cursor{Census: observe.Census{Acked: 2, InFlight: 1}, Strip: []observe.Stretch{
		{First: plainID(ids[0]), Census: observe.Census{Acked: 1}},
		{First: plainID(ids[1]), Census: observe.Census{InFlight: 1}},
		{First: plainID(ids[2]), Census: observe.Census{Acked: 1}},
	}}, e.Cursor)

	f.ack(c, got[1])
	f.explained(dispatchers.CaughtUp, 0)
}

func TestExplainNamesAConsumerWithoutPermits(t *testing.T) {
	for _, kind := range []pulsar.SubscriptionType{pulsar.Exclusive, pulsar.Failover, pulsar.Shared, pulsar.KeyShared} {
		t.Run(fmt.Sprint(kind), func(t *testing.T) {
			f := start(t)
			f.consumer(pulsar.ConsumerOptions{Name: "sleeper", Type: kind, ReceiverQueueSize: 4})
			f.sendAs(f.producer(pulsar.ProducerOptions{}), forCustomer, span(0, 500)...)
			var e observe.Explanation
			f.until("it has used its permits", func() bool {
				e = rig.Get[observe.Explanation](f.Clients, "/api/v1/explain"+ofBilling)
				return e.Cause == dispatchers.NoPermits && e.Oldest.Holder != nil
			})
			require.Contains(t, e.Summary, `"sleeper"`)
			require.EqualValues(t, 500, e.Cursor.InFlight+e.Cursor.Waiting)
			require.Less(t, e.Cursor.InFlight, e.Cursor.Waiting)
		})
	}
}

func TestExplainNamesTheUnackedLimit(t *testing.T) {
	for says, limit := range map[string]func(*config.Config){
		`Consumer "hoarder"`: func(c *config.Config) { c.Broker.MaxUnackedPerConsumer = 6 },
		"The subscription":   func(c *config.Config) { c.Broker.MaxUnackedPerSubscription = 6 },
	} {
		t.Run(says, func(t *testing.T) {
			f := start(t, limit)
			f.consumer(pulsar.ConsumerOptions{Name: "hoarder", Type: pulsar.Shared})
			f.send(f.producer(pulsar.ProducerOptions{}), span(0, 10)...)
			require.Regexp(t, "^"+says+".* limit of 6 ", f.explained(dispatchers.UnackedLimit, 6).Summary)
		})
	}
}

func TestExplainNamesAConsumerThatDoesNotRead(t *testing.T) {
	f := start(t)
	f.socket("frozen", pb.Subscribe_TYPE_SHARED).grant(1 << 20)
	p, large := f.producer(pulsar.ProducerOptions{}), bytes.Repeat([]byte("x"), 1<<20)
	var e observe.Explanation
	f.until("the socket is full", func() bool {
		f.sendAs(p, func(int) *pulsar.ProducerMessage { return &pulsar.ProducerMessage{Payload: large} }, 0)
		e = rig.Get[observe.Explanation](f.Clients, "/api/v1/explain"+ofBilling)
		return e.Cause == dispatchers.SlowSocket
	})
	require.Contains(t, e.Summary, `"frozen"`)
}

func TestExplainNamesADrainingKeyAndWhoHoldsIt(t *testing.T) {
	f := start(t, func(c *config.Config) { c.Broker.KeyShared = config.KeySharedRanges })
	p, keys := f.producer(pulsar.ProducerOptions{}), span(0, 20)
	old := f.consumer(pulsar.ConsumerOptions{Name: "old", Type: pulsar.KeyShared})
	f.sendAs(p, forCustomer, keys...)
	held := f.expect(old, keys...)
	heir := f.consumer(pulsar.ConsumerOptions{Name: "heir", Type: pulsar.KeyShared})
	f.sendAs(p, forCustomer, keys...)

	var e observe.Explanation
	f.until("a key drains", func() bool {
		e = rig.Get[observe.Explanation](f.Clients, "/api/v1/explain"+ofBilling)
		return e.Cause == dispatchers.DrainingKey
	})
	require.Contains(t, e.Summary, `until consumer "old"`)
	var key int
	_, err := fmt.Sscanf(e.Summary, `Key "customer-%d"`, &key)
	require.NoError(t, err, e.Summary)
	f.ack(old, held[key])
	f.expect(heir, key)
}

func TestExplainNamesAKeyOutsideAllRanges(t *testing.T) {
	f := start(t)
	policy, err := pulsar.NewKeySharedPolicySticky([]int{0, 1})
	require.NoError(t, err)
	f.consumer(pulsar.ConsumerOptions{Type: pulsar.KeyShared, KeySharedPolicy: policy})
	f.sendAs(f.producer(pulsar.ProducerOptions{}), forCustomer, 7)
	require.Contains(t, f.explained(dispatchers.UnownedKey, 0).Summary, `"customer-7"`)
}

func TestExplainSaysWhenADelayedMessageIsDue(t *testing.T) {
	f := start(t)
	due := time.Now().Add(48 * time.Hour).Truncate(time.Second).UTC()
	f.consumer(pulsar.ConsumerOptions{Type: pulsar.Shared})
	f.sendAs(f.producer(pulsar.ProducerOptions{}), func(int) *pulsar.ProducerMessage { return &pulsar.ProducerMessage{DeliverAt: due} }, 0)
	e := f.explained(dispatchers.Delay, 0)
	require.Contains(t, e.Summary, due.Format(time.RFC3339))
	require.Equal(t, observe.Census{Delayed: 1}, e.Cursor.Census)
}

func TestExplainNamesARateLimit(t *testing.T) {
	f := start(t)
	const limit = "/admin/v2/namespaces/public/default/subscriptionDispatchRate"
	f.Do(http.MethodPost, limit, policy.Outflow{Messages: 2, Bytes: -1, Period: 3600})
	f.consumer(pulsar.ConsumerOptions{Type: pulsar.Shared})
	f.send(f.producer(pulsar.ProducerOptions{}), span(0, 10)...)
	f.until("the limit is named", func() bool {
		return rig.Get[observe.Explanation](f.Clients, "/api/v1/explain"+ofBilling).Cause == dispatchers.RateLimit
	})
	f.Do(http.MethodDelete, limit, nil)
	f.explained(dispatchers.AwaitingAck, 10)
}

func TestExplainNamesTheStepsOfADeadLetterPolicy(t *testing.T) {
	f := start(t)
	f.deadLetterAfter(1)
	f.Do(http.MethodPut, path(deadLetters), nil)
	f.Do(http.MethodPost, path(deadLetters)+"/terminate", nil)
	f.send(f.producer(pulsar.ProducerOptions{}), span(0, 20)...)
	first := f.consumer(pulsar.ConsumerOptions{Type: pulsar.Shared})
	f.expect(first, span(0, 20)...)
	first.Close()

	second := f.consumer(pulsar.ConsumerOptions{Name: "second", Type: pulsar.Shared})
	var e observe.Explanation
	explained := func(cause dispatchers.Cause) bool {
		e = rig.Get[observe.Explanation](f.Clients, "/api/v1/explain"+ofBilling)
		return e.Cause == cause
	}
	f.until("it is tried with a suspect", func() bool { return explained(dispatchers.Suspect) })
	require.Contains(t, e.Summary, `"second"`)
	f.until("a dead letter waits", func() bool {
		select {
		case m := <-second.Chan():
			second.Nack(m)
		default:
		}
		return explained(dispatchers.Burying)
	})
}

// damageTopics overwrites the events and snapshots of every topic in a stopped node's journal.
func (f fixture) damageTopics() {
	db, err := pebble.Open(f.FS.PathJoin(f.Config.Node.DataDir, "journal"), &pebble.Options{FS: f.FS})
	require.NoError(f.t, err)
	// The space of state, past the catalog's namespace: see docs/storage-format.md.
	it, err := db.NewIter(&pebble.IterOptions{LowerBound: []byte{3, 0, 0, 0, 1}, UpperBound: []byte{4}})
	require.NoError(f.t, err)
	for it.First(); it.Valid(); it.Next() {
		require.NoError(f.t, db.Set(it.Key(), []byte{0xff}, pebble.Sync))
	}
	require.NoError(f.t, it.Close())
	require.NoError(f.t, db.Close())
	// The journal's checksums know nothing of these writes.
	accept, err := f.FS.Create(f.FS.PathJoin(f.Config.Node.DataDir, "accept-damage"), vfs.WriteCategoryUnspecified)
	require.NoError(f.t, err)
	require.NoError(f.t, accept.Close())
}

func TestExplainNamesAParkedActor(t *testing.T) {
	f := start(t)
	f.createSubscription(orders, billing)
	f.Stop()
	f.damageTopics()
	f.Start()

	e := f.explained(observe.ParkedActor, 0)
	parked := rig.Get[observe.ActorPage](f.Clients, "/api/v1/actors?state=parked").Actors
	require.Len(t, parked, 1)
	require.Equal(t, []string{"topic", e.Actor}, []string{parked[0].Kind, parked[0].ID})
	require.NotEmpty(t, parked[0].LastError)
	require.Contains(t, e.Summary, fmt.Sprintf("%q", parked[0].LastError))
	require.EqualValues(t, 1, f.Scrape().Sum("geminga_actors_parked", "kind", "topic"))
}

func TestExplainLooksBehindAKeyedActorsSubscription(t *testing.T) {
	f := start(t, func(c *config.Config) { c.Broker.AutoCreateTopics = false })
	explained := func(cause dispatchers.Cause) (e observe.Explanation) {
		f.until("the cause is "+string(cause), func() bool {
			e = rig.Get[observe.Explanation](f.Clients, "/api/v1/explain?topic=in&subscription=keyed:public/default/tally")
			return e.Cause == cause
		})
		return e
	}
	f.Do(http.MethodPut, path("in"), nil)
	f.declareTally()
	p := f.Producer(pulsar.ProducerOptions{Topic: "in"})
	f.sendKeyed(p, "k", "x")
	explained(observe.NoWorker)
	f.work(tally)
	require.Contains(t, explained(observe.FailingKey).Summary, "emit to out")
	f.Do(http.MethodPut, path("out"), nil)
	f.untilTally(1)
	explained(dispatchers.CaughtUp)
	f.Do(http.MethodPost, path("out")+"/terminate", nil)
	f.sendKeyed(p, "k", "y")
	require.Regexp(t, "public/default/out .*terminated", explained(observe.BlockedForwarder).Summary)
	require.Equal(t, 2, rig.Get[observe.TopicPage](f.Clients, "/api/v1/topics").Total, "a shard is no topic")
}

func TestExplainPicksThePartitionThatIsBehind(t *testing.T) {
	f := start(t)
	f.Do(http.MethodPut, path(orders)+"/partitions", 3)
	f.createSubscription(orders, billing)
	f.send(f.producer(pulsar.ProducerOptions{Topic: orders + "-partition-1"}), 0)
	require.Equal(t, "persistent://public/default/orders-partition-1", f.explained(dispatchers.NoConsumer, 0).Topic)
}

func TestPeekShowsWhatIsUnackedAndChangesNothing(t *testing.T) {
	f := start(t)
	c := f.consumer(pulsar.ConsumerOptions{Name: "worker", Type: pulsar.Shared, EnableBatchIndexAcknowledgment: true})
	batch := f.sendAs(f.batcher(3), forCustomer, 0, 1, 2)
	long := "x" + string(bytes.Repeat([]byte("é"), 3000))
	others := f.sendAs(f.producer(pulsar.ProducerOptions{CompressionType: pulsar.ZSTD}), func(n int) *pulsar.ProducerMessage {
		return []*pulsar.ProducerMessage{{Payload: []byte{0xff, 0}, Properties: map[string]string{"a": "b"}}, {Payload: []byte(long)}}[n]
	}, 0, 1)
	require.NoError(t, c.Ack(f.take(c.Receive, 5)[1]))

	peek := func(query string) (ids []string, contents []observe.Content) {
		for _, m := range rig.Get[struct{ Messages []observe.Message }](f.Clients, "/api/v1/messages"+ofBilling+query).Messages {
			ids, contents = append(ids, m.ID), append(contents, *m.Content)
		}
		return ids, contents
	}
	ids, contents := peek("")
	require.Equal(t, []string{plainID(batch[0]) + ":0", plainID(batch[0]) + ":2", plainID(others[0]), plainID(others[1])}, ids)
	require.Equal(t, []observe.Content{
		{Form: "text", Text: "0", Size: 1}, {Form: "text", Text: "2", Size: 1},
		{Form: "hex", Text: "00000000  ff 00                                             |..|\n", Size: 2, Properties: map[string]string{"a": "b"}},
		{Form: "text", Text: long[:4095], Size: len(long), Cut: true},
	}, contents)
	first, _ := peek("&limit=1")
	require.Equal(t, ids[:1], first)
}
