package stored

import (
	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"
)

// So many acks are enough for a snapshot of the cursor, and events after it.
const holes = 750

var ackHoles = story{
	name: "ack holes",
	early: func(s site) {
		opts := subscription(kept+"/holed", "picky", pulsar.Shared)
		opts.SubscriptionProperties = map[string]string{"takes": "every second"}
		c := s.Consumer(opts)
		var all []pulsar.ProducerMessage
		for _, payload := range numbered(0, 2*holes) {
			all = append(all, keyed("", payload))
		}
		s.sendAtOnce(s.producer(opts.Topic), all)
		for i, m := range s.receive(c, 2*holes) {
			if i%2 == 0 {
				require.NoError(s.T, c.Ack(m))
			}
		}
		s.remember(topicPath(opts.Topic)+"/subscriptions", topicPath(opts.Topic)+"/subscription/picky/properties")
	},
	check: func(s site) {
		var unacked []string
		for i, payload := range numbered(0, 2*holes) {
			if i%2 == 1 {
				unacked = append(unacked, payload)
			}
		}
		s.expect(subscription(kept+"/holed", "picky", pulsar.Shared), unacked...)
	},
}

var batchAcks = story{
	name: "batch acks",
	late: func(s site) {
		c := s.Consumer(subscription(kept+"/half", "picky", pulsar.Shared))
		s.send(kept+"/half", "whole")
		s.sendBatch(kept+"/half", pulsar.NoCompression, keyed("", "m0"), keyed("", "m1"), keyed("", "m2"), keyed("", "m3"))
		received := s.receive(c, 5)[1:]
		require.NoError(s.T, c.Ack(received[0]))
		require.NoError(s.T, c.Ack(received[2]))
	},
	check: func(s site) { s.expect(subscription(kept+"/half", "picky", pulsar.Shared), "whole", "m1", "m3") },
}

var redeliveries = story{
	name: "redeliveries",
	late: func(s site) {
		c := s.Consumer(subscription(kept+"/nacked", "doubtful", pulsar.Shared))
		s.send(kept+"/nacked", "again")
		for range 3 {
			c.Nack(s.receive(c, 1)[0])
		}
		s.receive(c, 1)
		// This ack is confirmed once the counts before it are stored.
		s.send(kept+"/nacked", "acked")
		require.NoError(s.T, c.Ack(s.receive(c, 1)[0]))
	},
	check: func(s site) {
		m := s.expect(subscription(kept+"/nacked", "doubtful", pulsar.Shared), "again")[0]
		require.GreaterOrEqual(s.T, m.RedeliveryCount(), uint32(3))
	},
}

const jobs, deadJobs = kept + "/jobs", kept + "/jobs-worker-DLQ"

var deadLetters = story{
	name: "dead letters",
	late: func(s site) {
		c := s.Consumer(subscription(jobs, "worker", pulsar.Shared))
		rule := topicPath(jobs) + "/subscription/worker/deadLetterPolicy"
		s.post(rule, raw(`{"maxRedeliverCount": 1}`))
		s.send(jobs, "poison")
		for range 2 {
			c.Nack(s.receive(c, 1)[0])
		}
		s.awaitAnswer(topicPath(deadJobs)+"/stats", `"msgBacklog":1`)
		s.awaitAnswer(topicPath(jobs)+"/stats", `"msgBacklog":0`)
		c.Close()
		s.send(jobs, "waiting")
		s.remember(rule)
	},
	check: func(s site) {
		s.expect(subscription(jobs, "worker", pulsar.Shared), "waiting")
		letter := s.expect(subscription(deadJobs, "dead-letters", pulsar.Shared), "poison")[0]
		require.Equal(s.T, "persistent://"+jobs, letter.Properties()["REAL_TOPIC"])
	},
}

var trimming = story{
	name: "trimming",
	early: func(s site) {
		c := s.Consumer(subscription(scratch+"/spent", "thorough", pulsar.Exclusive))
		s.sendNoted(scratch+"/spent", numbered(0, 25)...)
		require.NoError(s.T, c.AckCumulative(s.receive(c, 22)[21]))
		s.awaitLedgers(scratch+"/spent", 1)
	},
	check: func(s site) {
		require.Equal(s.T, []string{"m20"}, payloadsOf(s.receive(s.Consumer(everything(scratch+"/spent")), 1)))
		s.expect(subscription(scratch+"/spent", "thorough", pulsar.Exclusive), numbered(22, 25)...)
	},
}
