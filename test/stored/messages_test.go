package stored

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

var (
	longAgo = time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)
	// large is a payload that Pebble keeps in a blob file, and that takes several chunks.
	large = strings.Join(numbered(0, 700), " ")
)

var messages = story{
	name: "messages",
	early: func(s site) {
		s.sendMessage(s.producer(kept+"/plain"), pulsar.ProducerMessage{
			Payload: []byte(large), Key: "key", OrderingKey: "order", Properties: map[string]string{"a": "b"}, EventTime: longAgo,
		})
		s.sendNoted(kept+"/plain", numbered(0, 15)...)
	},
	late: func(s site) { s.sendNoted(kept+"/plain", numbered(15, 25)...) },
	check: func(s site) {
		m := s.expect(everything(kept+"/plain"), append([]string{large}, numbered(0, 25)...)...)[0]
		require.Equal(s.T, []any{"key", "order", map[string]string{"a": "b"}, longAgo}, []any{m.Key(), m.OrderingKey(), m.Properties(), m.EventTime().UTC()})
	},
}

func partition(i int) string { return fmt.Sprint(kept, "/parted-partition-", i) }

// These are enough to lie in both halves of their namespace.
const partitionCount = 6

var partitions = story{
	name: "partitions",
	early: func(s site) {
		s.put(topicPath(kept+"/parted")+"/partitions", 2)
		s.send(partition(0), "early")
	},
	late: func(s site) {
		s.post(topicPath(kept+"/parted")+"/partitions", partitionCount)
		for i := range partitionCount {
			s.sendNoted(partition(i), partition(i))
		}
		s.remember(topicPath(kept+"/parted") + "/partitions")
	},
	check: func(s site) {
		s.expect(everything(partition(0)), "early", partition(0))
		for i := 1; i < partitionCount; i++ {
			s.expect(everything(partition(i)), partition(i))
		}
	},
}

var compressions = []pulsar.CompressionType{pulsar.NoCompression, pulsar.LZ4, pulsar.ZLib, pulsar.ZSTD}

var batches = story{
	name: "batches",
	early: func(s site) {
		for i, compression := range compressions {
			payloads := numbered(2*i, 2*i+2)
			s.sendBatch(kept+"/batched", compression, keyed("a", payloads[0]), keyed("b", payloads[1]))
		}
		s.snapshot(kept + "/batched")
		s.remember(topicPath(kept+"/batched") + "/lastMessageId")
	},
	check: func(s site) {
		for i, m := range s.expect(everything(kept+"/batched"), numbered(0, 2*len(compressions))...) {
			require.EqualValues(s.T, i%2, m.ID().BatchIdx())
		}
	},
}

var chunks = story{
	name:  "chunks",
	late:  func(s site) { s.sendChunks(kept+"/chunked", keyed("key", large)) },
	check: func(s site) { s.expect(subscription(kept+"/chunked", "shared", pulsar.Shared), large) },
}

// The first has its due times in events, and the second in a snapshot.
var delayed = []string{kept + "/delayed", kept + "/delayed-too"}

var delays = story{
	name: "delays",
	early: func(s site) {
		for _, topic := range delayed {
			s.Consumer(subscription(topic, "patient", pulsar.Shared)).Close()
			p := s.producer(topic)
			s.sendMessage(p, pulsar.ProducerMessage{Payload: []byte("not yet"), DeliverAfter: forever})
			s.sendMessage(p, pulsar.ProducerMessage{Payload: []byte("due"), DeliverAt: longAgo})
		}
		s.snapshot(delayed[1])
	},
	check: func(s site) {
		for _, topic := range delayed {
			s.expect(subscription(topic, "patient", pulsar.Shared), "due")
			require.Equal(s.T, []string{"not yet", "due"}, payloadsOf(s.receive(s.Consumer(everything(topic)), 2)))
		}
	},
}

func (s site) sendInSequence(topic, payload string, sequence int64) {
	s.T.Helper()
	p := s.Producer(pulsar.ProducerOptions{Topic: topic, Name: "till", DisableBatching: true})
	defer p.Close()
	s.sendMessage(p, pulsar.ProducerMessage{Payload: []byte(payload), SequenceID: &sequence})
}

// The first has its mark in an event, the second in a snapshot, and the third has forgotten it.
var deduplicated = []string{kept + "/once", kept + "/once-more", kept + "/once-no-longer"}

// The generator dates these marks ahead, since they would go after 6 hours.
var duplicates = story{
	name: "duplicates",
	early: func(s site) {
		for _, topic := range deduplicated {
			s.put(topicPath(topic), nil)
			s.post(topicPath(topic)+"/deduplicationEnabled", true)
			s.sendInSequence(topic, "first", 41)
		}
		s.snapshot(deduplicated[1])
		s.post(topicPath(deduplicated[2])+"/deduplicationEnabled", false)
		s.send(deduplicated[2], "unchecked")
		s.post(topicPath(deduplicated[2])+"/deduplicationEnabled", true)
	},
	check: func(s site) {
		for _, topic := range deduplicated {
			s.sendInSequence(topic, "repeat", 41)
			s.sendInSequence(topic, "next", 42)
		}
		s.expect(everything(deduplicated[0]), "first", "next")
		s.expect(everything(deduplicated[1]), "first", "next")
		s.expect(everything(deduplicated[2]), "first", "unchecked", "repeat", "next")
	},
}

// The first has its end and its producer's epoch in events, and the second in a snapshot.
var ended = []string{kept + "/ended", kept + "/ended-too"}

var endings = story{
	name: "endings",
	early: func(s site) {
		s.send(kept+"/deleted", "gone")
		s.send(kept+"/reborn", "gone")
	},
	late: func(s site) {
		s.delete(topicPath(kept + "/deleted"))
		s.delete(topicPath(kept + "/reborn"))
		s.send(kept+"/reborn", "anew")
		for _, topic := range ended {
			s.sendMessage(s.Producer(pulsar.ProducerOptions{Topic: topic, ProducerAccessMode: pulsar.ProducerAccessModeExclusive}), keyed("", "last"))
			s.post(topicPath(topic)+"/terminate", nil)
		}
		s.snapshot(ended[1])
	},
	check: func(s site) {
		require.False(s.T, slices.Contains(rig.Get[[]string](s.Clients, topicPath(kept)), "persistent://"+kept+"/deleted"))
		s.expect(everything(kept+"/reborn"), "anew")
		for _, topic := range ended {
			require.Equal(s.T, []string{"last"}, payloadsOf(s.receive(s.Consumer(everything(topic)), 1)))
			_, err := s.Client().CreateProducer(pulsar.ProducerOptions{Topic: topic})
			require.ErrorContains(s.T, err, "TopicTerminated")
		}
	},
}
