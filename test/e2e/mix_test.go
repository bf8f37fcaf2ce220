package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
)

var mixes = flag.Uint64("mixes", 4, "how many seeds TestFeaturesTogetherAgainstAList runs")

// A mix uses one topic in every way at once. Its sends come in bursts, so that
// writes, blocks, batches, chunks, ledgers and segments all end in different places.
type mix struct {
	fixture
	*rand.Rand
	// keys has the key of each number that has been sent.
	keys []string
	// visible are the numbers that have not been aborted, and unacked those of them that billing still has.
	visible, unacked []int
}

func TestFeaturesTogetherAgainstAList(t *testing.T) {
	t.Parallel()
	for seed := range *mixes {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			m := mix{Rand: random, fixture: startArchiving(t, ledgersOf(3+random.IntN(20)), func(c *config.Config) {
				c.Archive.SegmentSize = 64 << 10
			})}
			m.sendPlain()
			m.compact() // From here on, no ledger goes before the view has its keys.
			sends := []func(){m.sendPlain, m.sendBatches, m.sendChunks, m.sendInTransactions}
			others := []func(){m.compact, m.Restart, m.Restart}
			checks := []func(){m.consume, m.consume, m.read, m.readView}
			for range 8 {
				for _, choice := range [][]func(){sends, sends, others, checks} {
					choice[m.IntN(len(choice))]()
				}
			}
			m.Restart()
			for _, check := range checks {
				check()
			}
		})
	}
}

// burst sends some messages without waiting between them, and returns their numbers.
func (m *mix) burst(p pulsar.Producer, in func(n int) pulsar.Transaction) []int {
	defer p.Close()
	sent := span(len(m.keys), len(m.keys)+1+m.IntN(30))
	m.sendAs(p, func(n int) *pulsar.ProducerMessage {
		m.keys = append(m.keys, fmt.Sprint("key-", m.IntN(40)))
		filler := strings.Repeat(" ", []int{0, 0, 0, 700, 25_000}[m.IntN(5)])
		return &pulsar.ProducerMessage{Key: m.keys[n], Payload: []byte(strconv.Itoa(n) + filler), Transaction: in(n)}
	}, sent...)
	return sent
}

func noTransaction(int) pulsar.Transaction { return nil }

func (m *mix) publish(numbers []int) {
	m.visible, m.unacked = append(m.visible, numbers...), append(m.unacked, numbers...)
}

func (m *mix) sendPlain() { m.publish(m.burst(m.producer(pulsar.ProducerOptions{}), noTransaction)) }

func (m *mix) sendBatches() { m.publish(m.burst(m.batcher(2+m.UintN(5)), noTransaction)) }

func (m *mix) sendChunks() {
	m.publish(m.burst(m.producer(pulsar.ProducerOptions{EnableChunking: true, ChunkMaxMessageSize: 9000}), noTransaction))
}

// sendInTransactions mixes plain sends with those of one that commits and one that aborts.
func (m *mix) sendInTransactions() {
	c := m.teller()
	defer c.Close()
	kept, dropped, aborted := c.begin(), c.begin(), map[int]bool{}
	sent := m.burst(c.producer(orders), func(n int) pulsar.Transaction {
		x := []pulsar.Transaction{nil, kept, dropped}[m.IntN(3)]
		aborted[n] = x == dropped
		return x
	})
	c.end(kept, true)
	c.end(dropped, false)
	m.publish(slices.DeleteFunc(sent, func(n int) bool { return aborted[n] }))
}

func paddedNumbers(messages []pulsar.Message) (all []int) {
	for _, msg := range messages {
		all = append(all, number([]byte(strings.TrimSpace(string(msg.Payload())))))
	}
	return all
}

// consume takes the whole backlog, and acks its beginning and some of the rest.
func (m *mix) consume() {
	kind := []pulsar.SubscriptionType{pulsar.Exclusive, pulsar.Shared, pulsar.KeyShared}[m.IntN(3)]
	// The client asks for no receipt when it acks chunks, and its Close can overtake a group of acks.
	c := m.consumer(pulsar.ConsumerOptions{Type: kind, EnableBatchIndexAcknowledgment: true, AckGroupingOptions: &pulsar.AckGroupingOptions{MaxSize: 1}})
	defer c.Close()
	got := m.take(c.Receive, len(m.unacked))
	require.Equal(m.t, m.unacked, paddedNumbers(got), "the backlog of subscription type %d", kind)
	var left []int
	for i, solid := 0, m.IntN(len(got)+1); i < len(got); i++ {
		if i < solid || m.IntN(2) == 0 {
			require.NoError(m.t, c.Ack(got[i]))
		} else {
			left = append(left, m.unacked[i])
		}
	}
	m.unacked = left
}

// readAll also stops at the newest message, since the client's HasNext does not if that is in chunks.
func (m *mix) readAll(reader pulsar.Reader) (got []int) {
	defer reader.Close()
	for !slices.Contains(got, m.visible[len(m.visible)-1]) && reader.HasNext() {
		got = append(got, paddedNumbers(m.take(reader.Next, 1))...)
	}
	return got
}

// read expects an end of the list, which has all that is unacked.
func (m *mix) read() {
	m.sendPlain() // Or a trim could take the last message after the client has asked for its id.
	got := m.readAll(m.reader(pulsar.EarliestMessageID(), false))
	require.Equal(m.t, m.visible[max(len(m.visible)-len(got), 0):], got)
	require.Subset(m.t, got, m.unacked)
}

func (m *mix) readView() {
	got := m.readAll(m.viewer(pulsar.ReaderOptions{}))
	require.IsIncreasing(m.t, got)
	require.Subset(m.t, m.visible, got)
	require.Equal(m.t, m.lastOfEachKey(m.visible), m.lastOfEachKey(got))
}

func (m *mix) lastOfEachKey(numbers []int) map[string]int {
	last := map[string]int{}
	for _, n := range numbers {
		last[m.keys[n]] = n
	}
	return last
}
