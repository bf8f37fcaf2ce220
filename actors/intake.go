package actors

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/geminga-mq/geminga/internal/sturdy"
)

const (
	// intakeBatch is the most messages that an intake moves under one lock.
	intakeBatch = 128
	// jobOverhead is about what a job and its message cost besides the payload, in bytes.
	jobOverhead = 512
	// discoveryPeriod is how soon a pattern finds a new topic, or an input a new partition.
	discoveryPeriod = 5 * time.Second
)

// noSchemaToCheck is how Geminga and Pulsar refuse a consumer's schema on a topic
// that is in use without one, as those of dead letters are. The code is
// that of any incompatible schema, so only the text tells.
var noSchemaToCheck = regexp.MustCompile("and no schema|does not have schema")

// An intake moves the messages of one input from the client into the lanes.
type intake struct {
	*consumption
	input    input
	handler  Handler
	consumer pulsar.Consumer
	received chan pulsar.ConsumerMessage
	sources  map[string]*source
}

// A source is a topic or a partition that an intake has had messages from.
type source struct {
	topic string
	// skipped is set if a pattern matched a dead-letter topic of this actor.
	skipped bool
	// The latest entry, its name, its first key, and whether it has had another.
	ledger, entry int64
	name          string
	key           string
	mixed         bool
	warned        time.Time
}

func (c *consumption) subscribe(ctx context.Context, i int) (*intake, error) {
	in := &intake{
		consumption: c, input: c.inputs[i], handler: c.handlers[i], sources: map[string]*source{},
		received: make(chan pulsar.ConsumerMessage, min(intakeBatch, c.maxPending)),
	}
	options := pulsar.ConsumerOptions{
		SubscriptionName: c.name, Type: c.subscription, SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest,
		MessageChannel: in.received, ReceiverQueueSize: c.maxPending, AutoDiscoveryPeriod: discoveryPeriod,
		EnableBatchIndexAcknowledgment: true, Interceptors: pulsar.ConsumerInterceptors{in}, ExpireTimeOfIncompleteChunk: sturdy.ChunkPatience,
	}
	if c.fromLatest {
		options.SubscriptionInitialPosition = pulsar.SubscriptionPositionLatest
	}
	if pattern, ok := strings.CutPrefix(in.input.topic, patternMark); ok {
		options.TopicsPattern = pattern
	} else {
		options.Topic, options.Schema = in.input.topic, in.input.codec.schema
	}
	var err error
	in.consumer, err = await(ctx, func() (pulsar.Consumer, error) {
		consumer, err := c.system.client.Subscribe(options)
		if err != nil && noSchemaToCheck.MatchString(err.Error()) {
			options.Schema = nil
			return c.system.client.Subscribe(options)
		}
		return consumer, err
	})
	if err != nil {
		return nil, fmt.Errorf("subscribe to %s: %w", in.input.topic, err)
	}
	return in, nil
}

// OnConsumerClose learns that the client has given up reconnecting, after which
// the actor would wait in silence for ever.
func (in *intake) OnConsumerClose(_ pulsar.Consumer, cause error) {
	if cause == nil || isPattern(in.input.topic) && strings.Contains(cause.Error(), "TopicNotFound") {
		return
	}
	in.fail(fmt.Errorf("the subscription to %s has ended: %w", in.input.topic, cause))
}

// The client asks for these before it offers OnConsumerClose.
func (*intake) BeforeConsume(pulsar.ConsumerMessage)                   {}
func (*intake) OnAcknowledge(pulsar.Consumer, pulsar.MessageID)        {}
func (*intake) OnNegativeAcksSend(pulsar.Consumer, []pulsar.MessageID) {}

func (in *intake) pump(ctx context.Context) {
	jobs := make([]job, 0, intakeBatch)
	for {
		select {
		case <-ctx.Done():
			return
		case m := <-in.received:
			jobs = in.admit(jobs, m)
		}
		for range min(len(in.received), intakeBatch-1) {
			jobs = in.admit(jobs, <-in.received)
		}
		if !in.add(jobs) {
			return
		}
		clear(jobs)
		jobs = jobs[:0]
	}
}

func (in *intake) admit(jobs []job, m pulsar.ConsumerMessage) []job {
	s := in.sources[m.Topic()]
	if s == nil {
		s = &source{topic: wholeTopic(m.Topic()), ledger: -1}
		// Handling one's own dead letters would make more of them for ever. The
		// subscription that keeps them is another, so this one can ack them.
		s.skipped = isPattern(in.input.topic) && holdsDeadLetters(s.topic, in.name)
		in.sources[m.Topic()] = s
	}
	if s.skipped {
		in.ack(m)
		return jobs
	}
	key := cmp.Or(m.OrderingKey(), m.Key())
	switch id := m.ID(); {
	case id.BatchIdx() <= 0 || id.LedgerID() != s.ledger || id.EntryID() != s.entry:
		s.ledger, s.entry, s.name, s.key, s.mixed = id.LedgerID(), id.EntryID(), in.nameEntry(id, m.PublishTime()), key, false
	case !s.mixed && key != s.key && in.subscription == pulsar.KeyShared:
		in.reportMixed(s, m.ProducerName())
	}
	size := jobOverhead + len(m.Payload())
	if properties := m.Properties(); len(properties) > 0 { // Even an empty map is slow to range over.
		for name, value := range properties {
			size += len(name) + len(value)
		}
	}
	return append(jobs, job{received: m, topic: s.topic, handler: in.handler, entry: s.name, key: key, size: size})
}

// nameEntry has the time, since two brokers' messages may have the same ids.
func (in *intake) nameEntry(id pulsar.MessageID, published time.Time) string {
	name := append(make([]byte, 0, 96), in.identity...)
	for _, n := range [...]int64{published.UnixMilli(), id.LedgerID(), id.EntryID()} {
		name = strconv.AppendInt(append(name, ':'), n, 10)
	}
	return string(append(name, ':'))
}

// reportMixed reports a batch with several keys. The broker routes a batch whole,
// so the same key may then be in two processes at once.
func (in *intake) reportMixed(s *source, producer string) {
	s.mixed = true
	in.metrics.mixedBatches.Inc()
	if time.Since(s.warned) > time.Minute {
		s.warned = time.Now()
		in.log.Warn("a producer batches several keys together, so Key_Shared cannot keep them in order over several "+
			"processes; have it batch by key or not at all, or use a keyed actor", "topic", s.topic, "producer", producer)
	}
}
