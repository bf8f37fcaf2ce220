package e2e

import (
	"net/http"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"
)

func TestThePartitionsOfADeadLetterTopicAreListedAndRedriven(t *testing.T) {
	f := start(t)
	f.deadLetterAfter(1)
	f.Do(http.MethodPost, "/admin/v2/namespaces/public/default/autoTopicCreation",
		map[string]any{"allowAutoTopicCreation": true, "topicType": "partitioned", "defaultNumPartitions": 2})
	c := f.consumer(pulsar.ConsumerOptions{Type: pulsar.Shared, NackRedeliveryDelay: 1, NackPrecisionBit: new(int64(0))})
	f.send(f.producer(pulsar.ProducerOptions{}), 0)
	for range 2 {
		c.Nack(f.take(c.Receive, 1)[0])
	}
	f.untilBacklog(0)

	out, err := f.dlq("list")
	require.NoError(t, err)
	require.Contains(t, out, deadLetters+"-partition-0  1\n")
	_, err = f.dlq("redrive", deadLetters+"-partition-0")
	require.NoError(t, err)
	f.expect(c, 0)
}
