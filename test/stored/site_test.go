package stored

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

// The namespace that keeps everything, and the one that keeps only backlogs.
const (
	kept    = "shop/kept"
	scratch = "shop/scratch"
)

// fresh is the payload that a check sends. All that was stored comes before it.
const fresh = "fresh"

// A site is a node or a cluster, with the directory and the notes of its fixture.
type site struct {
	rig.Clients
	dir   string
	notes *notes
}

func (s site) in(t *testing.T) site {
	s.T = t
	return s
}

func namespacePath(namespace string) string { return "/admin/v2/namespaces/" + namespace }
func topicPath(topic string) string         { return "/admin/v2/persistent/" + topic }

func (s site) put(path string, body any)  { s.T.Helper(); s.Do(http.MethodPut, path, body) }
func (s site) post(path string, body any) { s.T.Helper(); s.Do(http.MethodPost, path, body) }
func (s site) delete(path string)         { s.T.Helper(); s.Do(http.MethodDelete, path, nil) }

// remember notes the answers that every later release must give too.
func (s site) remember(paths ...string) {
	s.T.Helper()
	for _, path := range paths {
		s.notes.Answers[path] = s.answer(path)
	}
}

// answer gets a route as JSON. A name that comes bare is given its quotes.
func (s site) answer(path string) json.RawMessage {
	s.T.Helper()
	answer := s.Do(http.MethodGet, path, nil)
	if json.Valid(answer) {
		return answer
	}
	quoted, err := json.Marshal(string(answer))
	require.NoError(s.T, err)
	return quoted
}

func (s site) patience() context.Context {
	ctx, cancel := context.WithTimeout(s.T.Context(), rig.Patience)
	s.T.Cleanup(cancel)
	return ctx
}

func (s site) await(what string, holds func() bool) {
	s.T.Helper()
	for ctx := s.patience(); !holds(); time.Sleep(20 * time.Millisecond) {
		require.NoError(s.T, ctx.Err(), "waiting until %s", what)
	}
}

// awaitAnswer waits until the answer to a GET has some text in it.
func (s site) awaitAnswer(path, text string) {
	s.T.Helper()
	s.await(path+" says "+text, func() bool {
		_, answer := s.Call(http.MethodGet, path, nil)
		return strings.Contains(string(answer), text)
	})
}

func (s site) producer(topic string) pulsar.Producer {
	s.T.Helper()
	return s.Producer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true})
}

func (s site) sendMessage(p pulsar.Producer, m pulsar.ProducerMessage) pulsar.MessageID {
	s.T.Helper()
	id, err := p.Send(s.patience(), &m)
	require.NoError(s.T, err)
	return id
}

// send stores an entry for each payload, and returns their ids.
func (s site) send(topic string, payloads ...string) (ids []pulsar.MessageID) {
	s.T.Helper()
	p := s.producer(topic)
	defer p.Close()
	for _, payload := range payloads {
		ids = append(ids, s.sendMessage(p, pulsar.ProducerMessage{Payload: []byte(payload)}))
	}
	return ids
}

// sendNoted is send for messages that must keep their ids.
func (s site) sendNoted(topic string, payloads ...string) []pulsar.MessageID {
	s.T.Helper()
	ids := s.send(topic, payloads...)
	if s.notes.IDs[topic] == nil {
		s.notes.IDs[topic] = map[string]string{}
	}
	for i, id := range ids {
		s.notes.IDs[topic][payloads[i]] = entryOf(id)
	}
	return ids
}

func entryOf(id pulsar.MessageID) string { return fmt.Sprint(id.LedgerID(), ":", id.EntryID()) }

// sendBatch stores messages as one entry.
func (s site) sendBatch(topic string, compression pulsar.CompressionType, batch ...pulsar.ProducerMessage) {
	s.T.Helper()
	s.sendAtOnce(s.Producer(pulsar.ProducerOptions{Topic: topic, CompressionType: compression, BatchingMaxPublishDelay: time.Hour}), batch)
}

// sendAtOnce waits for no receipt until all is sent, and closes the producer.
func (s site) sendAtOnce(p pulsar.Producer, batch []pulsar.ProducerMessage) {
	s.T.Helper()
	defer p.Close()
	failures := make(chan error, len(batch))
	for _, m := range batch {
		p.SendAsync(s.patience(), &m, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { failures <- err })
	}
	require.NoError(s.T, p.FlushWithCtx(s.patience()))
	for range batch {
		require.NoError(s.T, <-failures)
	}
}

const chunkSize = 1000

// sendChunks stores a message as several entries.
func (s site) sendChunks(topic string, m pulsar.ProducerMessage) {
	s.T.Helper()
	p := s.Producer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true, EnableChunking: true, ChunkMaxMessageSize: chunkSize})
	defer p.Close()
	s.sendMessage(p, m)
}

func keyed(key, payload string) pulsar.ProducerMessage {
	return pulsar.ProducerMessage{Key: key, Payload: []byte(payload)}
}

// subscription returns the options of a consumer whose acks are confirmed.
func subscription(topic, name string, kind pulsar.SubscriptionType) pulsar.ConsumerOptions {
	return pulsar.ConsumerOptions{
		Topic: topic, SubscriptionName: name, Type: kind, SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest,
		AckWithResponse: true, EnableBatchIndexAcknowledgment: true, NackRedeliveryDelay: time.Millisecond,
	}
}

// everything returns the options of a new subscription that gets all that is stored.
func everything(topic string) pulsar.ConsumerOptions {
	return subscription(topic, "everything", pulsar.Exclusive)
}

func (s site) receive(c pulsar.Consumer, count int) (received []pulsar.Message) {
	s.T.Helper()
	for ctx := s.patience(); len(received) < count; {
		m, err := c.Receive(ctx)
		require.NoError(s.T, err, "after %.20q, of %d", payloadsOf(received), count)
		received = append(received, m)
	}
	return received
}

func payloadsOf(received []pulsar.Message) (payloads []string) {
	for _, m := range received {
		payloads = append(payloads, string(m.Payload()))
	}
	return payloads
}

// expect sends a fresh message, and requires that a subscription gets just these
// payloads before it, under the ids that are noted. It acks the fresh one.
func (s site) expect(opts pulsar.ConsumerOptions, payloads ...string) []pulsar.Message {
	s.T.Helper()
	s.send(opts.Topic, fresh)
	c := s.Consumer(opts)
	defer c.Close()
	var received []pulsar.Message
	for len(received) == 0 || string(received[len(received)-1].Payload()) != fresh {
		received = append(received, s.receive(c, 1)...)
	}
	require.Equal(s.T, slices.Concat(payloads, []string{fresh}), payloadsOf(received), opts.Topic)
	for _, m := range received {
		if id, noted := s.notes.IDs[opts.Topic][string(m.Payload())]; noted {
			require.Equal(s.T, id, entryOf(m.ID()))
		}
	}
	require.NoError(s.T, c.Ack(received[len(payloads)]))
	return received[:len(payloads)]
}

// snapshot weighs a topic's events down until a snapshot replaces them.
func (s site) snapshot(topic string) {
	s.T.Helper()
	path := topicPath(topic) + "/subscription/ballast"
	s.put(path, nil)
	for range 3 {
		s.put(path+"/properties", map[string]string{"weight": strings.Repeat("w", 30<<10)})
	}
	s.delete(path)
}

// awaitLedgers waits until a topic has trimmed all but so many.
func (s site) awaitLedgers(topic string, most int) {
	s.T.Helper()
	s.await(topic+" is trimmed", func() bool {
		return len(rig.Get[struct{ Ledgers []struct{} }](s.Clients, topicPath(topic)+"/internalStats").Ledgers) <= most
	})
}
