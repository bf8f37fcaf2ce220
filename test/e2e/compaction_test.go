package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

// update sends messages written as "key=value", and waits for their receipts.
func (f fixture) update(p pulsar.Producer, updates ...string) []pulsar.MessageID {
	f.t.Helper()
	return f.sendAs(p, func(i int) *pulsar.ProducerMessage {
		key, value, _ := strings.Cut(updates[i], "=")
		if value == "" { // The client takes an empty payload that is not nil for damage.
			return &pulsar.ProducerMessage{Key: key}
		}
		return &pulsar.ProducerMessage{Key: key, Payload: []byte(value)}
	}, span(0, len(updates))...)
}

func updatesIn(messages []pulsar.Message) (updates []string) {
	for _, msg := range messages {
		updates = append(updates, msg.Key()+"="+string(msg.Payload()))
	}
	return updates
}

func (f fixture) compactionStatus() string {
	f.t.Helper()
	return rig.Get[struct{ Status string }](f.Clients, path(orders)+"/compaction").Status
}

func (f fixture) untilCompacted() {
	f.t.Helper()
	f.until("the compaction has succeeded", func() bool { return f.compactionStatus() == "SUCCESS" })
}

func (f fixture) compact() {
	f.t.Helper()
	f.Do(http.MethodPut, path(orders)+"/compaction", nil)
	f.untilCompacted()
}

func (f fixture) untilTrimmed() {
	f.t.Helper()
	f.until("every ledger has gone", func() bool { return len(f.ledgers()) == 0 })
}

func (f fixture) viewer(opts pulsar.ReaderOptions) pulsar.Reader {
	f.t.Helper()
	if opts.Topic, opts.ReadCompacted = orders, true; opts.StartMessageID == nil {
		opts.StartMessageID = pulsar.EarliestMessageID()
	}
	reader, err := f.Client().CreateReader(opts)
	require.NoError(f.t, err)
	return reader
}

// rest reads for as long as the node says that there is more.
func (f fixture) rest(reader pulsar.Reader) (messages []pulsar.Message) {
	f.t.Helper()
	for reader.HasNext() {
		messages = append(messages, f.take(reader.Next, 1)...)
	}
	return messages
}

func (f fixture) view() []string {
	f.t.Helper()
	reader := f.viewer(pulsar.ReaderOptions{})
	defer reader.Close()
	return updatesIn(f.rest(reader))
}

func TestTheViewOutlivesItsLedgersAndARestart(t *testing.T) {
	f := start(t, sweepingOften, ledgersOf(2))
	f.createSubscription(orders, billing)
	p := f.producer(pulsar.ProducerOptions{})
	require.Equal(t, "NOT_RUN", f.compactionStatus())
	ids := f.update(p, "a=1", "b=1", "=keyless", "c=1", "a=2", "d=1", "c=", "d=")
	f.compact()
	f.Do(http.MethodDelete, subscriptionPath(orders, billing), nil)
	f.untilTrimmed()
	f.compact()
	p.Close()
	f.Restart()

	kept := f.rest(f.viewer(pulsar.ReaderOptions{}))
	require.Equal(t, []string{"b=1", "=keyless", "a=2"}, updatesIn(kept))
	require.Equal(t, ids[4].String(), kept[2].ID().String())
	require.EqualValues(t, 3, f.internals(orders).CompactedLedger.Entries)
	require.False(t, f.reader(pulsar.EarliestMessageID(), false).HasNext())

	require.Equal(t, []string{"a=2"}, updatesIn(f.rest(f.viewer(pulsar.ReaderOptions{StartMessageID: ids[2]}))))
	last := f.viewer(pulsar.ReaderOptions{StartMessageID: pulsar.LatestMessageID(), StartMessageIDInclusive: true})
	require.Equal(t, []string{"a=2"}, updatesIn(f.take(last.Next, 1)))
	seeker := f.viewer(pulsar.ReaderOptions{StartMessageID: pulsar.LatestMessageID()})
	require.NoError(t, seeker.SeekByTime(time.UnixMilli(1)))
	require.Equal(t, updatesIn(kept), updatesIn(f.rest(seeker)))

	// What follows the view comes as it was sent, until the next run.
	f.update(f.producer(pulsar.ProducerOptions{}), "b=2", "a=")
	require.Equal(t, []string{"b=1", "=keyless", "a=2", "b=2", "a="}, f.view())
	f.compact()
	require.Equal(t, []string{"=keyless", "b=2"}, f.view())
}

func TestAnOperatorsResetToATimeReachesIntoTheView(t *testing.T) {
	f := start(t, sweepingOften, ledgersOf(1))
	f.createSubscription(orders, billing)
	f.update(f.producer(pulsar.ProducerOptions{}), "a=1", "b=1")
	f.compact()
	f.Do(http.MethodPost, subscriptionPath(orders, billing)+"/skip_all", nil)
	f.untilTrimmed()
	f.consumer(pulsar.ConsumerOptions{ReadCompacted: true}).Close()

	f.Do(http.MethodPost, subscriptionPath(orders, billing)+"/resetcursor/1", nil)
	f.update(f.producer(pulsar.ProducerOptions{}), "c=1", "d=1")
	require.Equal(t, []string{"a=1", "b=1"}, updatesIn(f.take(f.consumer(pulsar.ConsumerOptions{ReadCompacted: true}).Receive, 2)))
}

func TestAResetAfterARestartKeepsAPlaceInTheView(t *testing.T) {
	f := start(t, sweepingOften, ledgersOf(1))
	f.createSubscription(orders, "keeper")
	p := f.producer(pulsar.ProducerOptions{})
	f.update(p, "a=1", "b=1")
	p.Close()
	f.compact()
	f.Do(http.MethodDelete, subscriptionPath(orders, "keeper"), nil)
	f.untilTrimmed()
	compacted := pulsar.ConsumerOptions{ReadCompacted: true, SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest}
	consumer := f.consumer(compacted)
	f.ack(consumer, f.take(consumer.Receive, 2)[0])
	consumer.Close()
	f.Restart()

	f.Do(http.MethodPost, subscriptionPath(orders, billing)+"/resetcursor", map[string]int{"ledgerId": -1, "entryId": -1})
	f.update(f.producer(pulsar.ProducerOptions{}), "c=1", "d=1")
	require.Equal(t, []string{"a=1", "b=1"}, updatesIn(f.take(f.consumer(compacted).Receive, 2)))
}

func TestAViewOfOnlyDeletionsIsEmpty(t *testing.T) {
	f := start(t)
	f.update(f.producer(pulsar.ProducerOptions{}), "a=1", "a=")
	f.compact()
	require.Empty(t, f.view())
}

func TestBatchesKeepTheirIndexesAndShrink(t *testing.T) {
	f := start(t)
	value := func(n int) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, n))) }
	var want []string
	for i, codec := range []pulsar.CompressionType{pulsar.NoCompression, pulsar.LZ4, pulsar.ZLib, pulsar.ZSTD} {
		p := f.Producer(pulsar.ProducerOptions{Topic: orders, CompressionType: codec, BatchingMaxMessages: 4, BatchingMaxPublishDelay: time.Hour})
		kept := fmt.Sprintf("k%d=%s", i, value(i))
		f.update(p, fmt.Sprintf("k%d=%s", i, value(-1)), kept, "gone="+value(-2), "gone=")
		want = append(want, kept)
	}
	f.compact()
	messages := f.rest(f.viewer(pulsar.ReaderOptions{}))
	require.Equal(t, want, updatesIn(messages))
	for _, msg := range messages {
		require.EqualValues(t, 1, msg.ID().BatchIdx())
	}
	stats := f.internals(orders)
	require.Less(t, stats.CompactedLedger.Size, stats.TotalSize*3/4)
}

func TestAChunkedMessageIsKeptOrDroppedWhole(t *testing.T) {
	f := start(t)
	p := f.producer(pulsar.ProducerOptions{EnableChunking: true, ChunkMaxMessageSize: 10})
	long := strings.Repeat("x", 35)
	f.update(p, "a=1", "b="+long, "a="+long, "b=2")
	f.compact()
	require.Equal(t, []string{"a=" + long, "b=2"}, f.view())
	require.EqualValues(t, 5, f.internals(orders).CompactedLedger.Entries)
}

func TestADurableSubscriptionPassesDroppedMessagesOnlyOnceItAcks(t *testing.T) {
	f := start(t)
	f.createSubscription(orders, billing)
	sent := []string{"a=1", "b=1", "c=1", "a=2", "c=2", "d=1", "c=", "d=", "e="}
	f.update(f.batcher(3), sent...)
	f.compact()
	compacted := pulsar.ConsumerOptions{ReadCompacted: true, EnableBatchIndexAcknowledgment: true}
	for _, c := range []struct {
		opts pulsar.ConsumerOptions
		want []string
	}{{compacted, []string{"b=1", "a=2"}}, {pulsar.ConsumerOptions{}, sent}} {
		consumer := f.consumer(c.opts)
		require.Equal(t, c.want, updatesIn(f.take(consumer.Receive, len(c.want))))
		consumer.Close()
	}

	consumer := f.consumer(compacted)
	f.ack(consumer, f.take(consumer.Receive, 2)[1])
	consumer.Close()
	consumer = f.consumer(compacted)
	again := f.take(consumer.Receive, 1)
	require.Equal(t, []string{"b=1"}, updatesIn(again))
	f.ack(consumer, again...)
	f.until("the backlog is empty", func() bool { return f.billing().MsgBacklog == 0 })
}

func TestAReaderThatIsUnderWayMissesNoDeletion(t *testing.T) {
	f := start(t, sweepingOften, ledgersOf(2))
	f.createSubscription(orders, billing)
	p := f.producer(pulsar.ProducerOptions{})
	f.update(p, "a=1", "b=1", "c=1", "d=1", "e=1", "f=1")
	f.compact()
	f.Do(http.MethodDelete, subscriptionPath(orders, billing), nil)
	slow := f.viewer(pulsar.ReaderOptions{ReceiverQueueSize: 1, MessageChannel: make(chan pulsar.ReaderMessage)})
	require.Equal(t, []string{"a=1"}, updatesIn(f.take(slow.Next, 1)))

	f.update(p, "a=", "f=2")
	f.compact()
	got := updatesIn(f.rest(slow))
	require.Equal(t, []string{"a=", "f=2"}, got[len(got)-2:])
	f.untilTrimmed()
}

func TestTheThresholdCompactsAndATableViewReadsTheResult(t *testing.T) {
	f := start(t, sweepingOften, idlingSoon, ledgersOf(1))
	const threshold = "/admin/v2/namespaces/public/default/compactionThreshold"
	f.Do(http.MethodPut, threshold, 1<<20)
	p := f.producer(pulsar.ProducerOptions{Schema: pulsar.NewStringSchema(nil)})
	f.update(p, "a=1", "b=1", "a=2", "c=1", "b=")
	p.Close()
	f.untilIdle(orders)
	require.Len(t, f.ledgers(), 5, "nothing may go before it is compacted")
	require.Equal(t, "NOT_RUN", f.compactionStatus())

	f.Do(http.MethodPut, threshold, 1)
	f.untilTrimmed()
	table, err := f.Client().CreateTableView(pulsar.TableViewOptions{
		Topic: orders, Schema: pulsar.NewStringSchema(nil), SchemaValueType: reflect.TypeFor[*string](),
	})
	require.NoError(t, err)
	require.Equal(t, map[string]any{"a": new("2"), "c": new("1")}, table.Entries())
	require.Equal(t, http.StatusPreconditionFailed, f.status(http.MethodDelete, path(orders)+"/compaction"))
	table.Close()

	f.Do(http.MethodDelete, threshold, nil)
	f.Do(http.MethodDelete, subscriptionPath(orders, "__compaction"), nil)
	require.Equal(t, "NOT_RUN", f.compactionStatus())
	f.compact()
	require.Empty(t, f.view())
}

func TestATTLLeavesTheViewAlone(t *testing.T) {
	f := start(t, sweepingOften, ledgersOf(1))
	f.createSubscription(orders, billing)
	sent := []string{"a=1", "b=1", "c=1", "d=1", "e=1", "f=1"}
	f.update(f.producer(pulsar.ProducerOptions{}), sent...)
	f.compact()
	slow := f.viewer(pulsar.ReaderOptions{ReceiverQueueSize: 1, MessageChannel: make(chan pulsar.ReaderMessage)})
	f.Do(http.MethodPost, "/admin/v2/namespaces/public/default/messageTTL", 1)
	f.until("the backlog has expired", func() bool { return f.billing().MsgBacklog == 0 })
	require.Equal(t, sent, updatesIn(f.rest(slow)))
	require.Equal(t, sent, f.view())
}

func TestCompactionKeepsNothingAbortedAndStopsAtWhatIsUndecided(t *testing.T) {
	f := start(t)
	c := f.teller()
	p := c.producer(orders)
	set := func(x pulsar.Transaction, value string) {
		_, err := p.Send(patient(t), &pulsar.ProducerMessage{Key: "k", Payload: []byte(value), Transaction: x})
		require.NoError(t, err)
	}
	aborted, open := c.begin(), c.begin()
	set(nil, "old")
	set(nil, "plain")
	set(aborted, "aborted")
	c.end(aborted, false)
	set(open, "late")
	f.compact()
	require.Equal(t, []string{"k=plain"}, f.view())
	c.end(open, true)
	require.Equal(t, []string{"k=plain", "k=late"}, f.view())
	f.compact()
	require.Equal(t, []string{"k=late"}, f.view())
}

func TestTenThousandKeysWrittenTwiceWithUnloadsDuringCompaction(t *testing.T) {
	const keys = 10_000
	f := start(t, sweepingOften, ledgersOf(50))
	live := f.consumer(pulsar.ConsumerOptions{ReadCompacted: true, EnableBatchIndexAcknowledgment: true})
	var first, second []string
	for i := range keys {
		first, second = append(first, fmt.Sprintf("k%d=first", i)), append(second, fmt.Sprintf("k%d=second", i))
	}
	f.update(f.batcher(100), slices.Concat(first, second)...)
	for range 3 {
		f.Do(http.MethodPut, path(orders)+"/compaction", nil)
		f.Do(http.MethodPut, path(orders)+"/unload", nil)
	}
	f.untilCompacted()
	require.Equal(t, second, f.view())
	f.compact()
	require.Equal(t, second, f.view())

	for missing := mapOf(second); len(missing) > 0; {
		delete(missing, updatesIn(f.take(live.Receive, 1))[0])
	}
}

func mapOf(list []string) map[string]bool {
	set := map[string]bool{}
	for _, item := range list {
		set[item] = true
	}
	return set
}

func TestExpiringByHandSparesAYoungView(t *testing.T) {
	f := start(t, sweepingOften, ledgersOf(1))
	f.createSubscription(orders, "holder")
	f.update(f.producer(pulsar.ProducerOptions{}), "a=1", "b=1")
	f.compact()
	f.Do(http.MethodDelete, subscriptionPath(orders, "holder"), nil)
	f.untilTrimmed()
	f.consumer(pulsar.ConsumerOptions{ReadCompacted: true}).Close()
	f.Do(http.MethodPost, subscriptionPath(orders, billing)+"/expireMessages/3600", nil)
	require.EqualValues(t, 2, f.billing().MsgBacklog)
	f.update(f.producer(pulsar.ProducerOptions{}), "c=1")
	require.Equal(t, []string{"a=1"}, updatesIn(f.take(f.consumer(pulsar.ConsumerOptions{ReadCompacted: true}).Receive, 1)))
}
