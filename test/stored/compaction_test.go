package stored

import (
	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/importer/link"
	"github.com/geminga-mq/geminga/test/rig"
)

const prices = scratch + "/prices"

func (s site) compact(topic string) {
	s.T.Helper()
	s.put(topicPath(topic)+"/compaction", nil)
	s.awaitAnswer(topicPath(topic)+"/compaction", "SUCCESS")
}

func compacted(topic, name string) pulsar.ConsumerOptions {
	opts := subscription(topic, name, pulsar.Exclusive)
	opts.ReadCompacted = true
	return opts
}

var compaction = story{
	name: "compaction",
	early: func(s site) {
		s.Consumer(compacted(prices, "hold")).Close()
		s.sendBatch(prices, pulsar.LZ4, keyed("a", "a1"), keyed("b", "b1"), keyed("c", "c1"), keyed("d", "d1"))
		s.sendChunks(prices, keyed("e", large))
		p := s.producer(prices)
		for _, payload := range numbered(0, 12) {
			s.sendMessage(p, keyed("a", payload))
		}
		s.sendMessage(p, keyed("c", ""))
		s.compact(prices)
		s.delete(topicPath(prices) + "/subscription/hold")
		s.awaitLedgers(prices, 1)
		s.snapshot(prices)
	},
	late: func(s site) {
		s.sendMessage(s.producer(prices), keyed("f", "f1"))
		s.compact(prices)

		p := s.producer(kept + "/uncompacted")
		s.sendMessage(p, keyed("a", "a1"))
		s.sendMessage(p, keyed("a", "a2"))
		s.compact(kept + "/uncompacted")
		s.delete(topicPath(kept+"/uncompacted") + "/compaction")
		s.remember(topicPath(prices) + "/compaction")
	},
	check: func(s site) {
		s.expect(compacted(kept+"/uncompacted", "view"), "a1", "a2")
		// A new run must find the old message of a key by the stored index.
		s.sendMessage(s.producer(prices), keyed("d", "d2"))
		s.compact(prices)
		s.expect(compacted(prices, "view"), "b1", large, "m11", "f1", "d2")
	},
}

// relayChunks copies some of the chunks of a large message, as a producer that is still sending it would.
func (s site) relayChunks(from, to string, first, end int) {
	s.T.Helper()
	broker := link.Broker{URL: s.URL}
	r, err := link.Read(s.patience(), broker, "persistent://"+from, entry.Earliest, false)
	require.NoError(s.T, err)
	defer r.Close()
	p, err := link.Produce(s.patience(), broker, "persistent://"+to)
	require.NoError(s.T, err)
	defer p.Close()
	for i := range end {
		chunk, err := r.Next(rig.Patience)
		require.NoError(s.T, err)
		if i >= first {
			require.NoError(s.T, p.Send(chunk.Data))
		}
	}
	_, err = p.Flush()
	require.NoError(s.T, err)
}

var unfinishedChunks = story{
	name: "unfinished chunks",
	early: func(s site) {
		s.sendChunks(kept+"/whole", keyed("key", large))
		s.sendMessage(s.producer(kept+"/unfinished"), keyed("key", "old"))
	},
	late: func(s site) {
		s.relayChunks(kept+"/whole", kept+"/unfinished", 0, 2)
		s.compact(kept + "/unfinished")
	},
	check: func(s site) {
		s.relayChunks(kept+"/whole", kept+"/unfinished", 2, (len(large)+chunkSize-1)/chunkSize)
		s.compact(kept + "/unfinished")
		s.expect(compacted(kept+"/unfinished", "view"), large)
	},
}
