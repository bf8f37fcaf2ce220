package geo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/schema"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/topics"
)

var errDropped = errors.New("the other cluster has closed the producer")

// A producer is one attachment of a replicator to the other cluster's topic.
type producer struct {
	conn  *conn
	id    uint64
	topic string
	since time.Time
	// mark is the last entry that the topic had from this cluster when it began.
	mark topics.Mark

	// receipt is the last, and so stands for all before it. news follows each.
	receipt atomic.Pointer[entry.ID]
	news    chan<- struct{}
	// ended is set before the news of it. A refusal's cause replaces errDropped.
	ended   atomic.Pointer[error]
	unwatch func() bool
}

// attach looks a topic up in another cluster, and becomes its producer.
func (s *Service) attach(ctx context.Context, topic names.Topic, as *pb.Replicator, news chan<- struct{}) (*producer, error) {
	c, err := s.owner(ctx, as.To, topic)
	if err != nil {
		return nil, err
	}
	p := &producer{conn: c, id: c.newID(), topic: topic.String(), since: time.Now(), news: news}
	p.unwatch = context.AfterFunc(c.alive, func() { p.end(context.Cause(c.alive)) })
	c.mu.Lock()
	c.producers[p.id] = p
	c.mu.Unlock()
	answer, err := c.call(ctx, p.id, &pb.Command{Body: &pb.Command_Producer{Producer: &pb.Producer{
		Topic: p.topic, Producer: p.id, Request: p.id, Name: names.Replicator(as.From), Replicator: as,
	}}})
	mark := answer.GetProducerSuccess().GetMark()
	if err == nil && mark == nil {
		err = fmt.Errorf("%s is no Geminga node, and would not keep repeats out; replicate to one that is", c.address)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	p.mark = MarkOf(mark)
	return p, nil
}

// owner returns a connection to the node that serves a topic in another cluster.
func (s *Service) owner(ctx context.Context, cluster string, topic names.Topic) (*conn, error) {
	c, to, err := s.connect(ctx, cluster, "")
	if err != nil {
		return nil, err
	}
	request := c.newID()
	answer, err := c.call(ctx, request, &pb.Command{Body: &pb.Command_Lookup{Lookup: &pb.Lookup{Topic: topic.String(), Request: request}}})
	if err != nil {
		return nil, err
	}
	found := answer.GetLookupResponse()
	if found.GetKind() != pb.LookupResponse_KIND_CONNECT {
		return nil, refusal{found.GetCode(), found.GetText()}
	}
	url := found.Url
	if to.secure {
		url = found.TlsUrl
	}
	hosts, err := hostsOf(url, to.secure)
	if err != nil || found.ThroughServiceUrl || hosts[0] == c.address {
		return c, nil // Any node relays.
	}
	c, _, err = s.connect(ctx, cluster, hosts[0])
	return c, err
}

// confirm and end take nil for a producer that has been closed.
func (p *producer) confirm(r *pb.Receipt) {
	if p != nil {
		p.receipt.Store(&entry.ID{Ledger: r.GetSequence(), Entry: r.GetHighestSequence()})
		sleep.Wake(p.news)
	}
}

func (p *producer) end(cause error) {
	if p == nil {
		return
	}
	if before := p.ended.Load(); before == nil || errors.Is(*before, errDropped) {
		p.ended.Store(&cause)
	}
	sleep.Wake(p.news)
}

// close does not wait for the answer.
func (p *producer) close() {
	p.unwatch()
	p.conn.mu.Lock()
	delete(p.conn.producers, p.id)
	p.conn.mu.Unlock()
	p.conn.send(&pb.Command{Body: &pb.Command_CloseProducer{CloseProducer: &pb.Close{Id: &p.id, Request: new(p.conn.newID())}}})
}

// register returns the other cluster's version for a schema.
func (p *producer) register(ctx context.Context, s schema.Schema) ([]byte, error) {
	sent := &pb.Schema{Name: new(""), Data: append([]byte{}, s.Data...), Type: new(int32(s.Type))}
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		sent.Properties = append(sent.Properties, &pb.SchemaProperty{Key: &key, Value: new(s.Properties[key])})
	}
	request := p.conn.newID()
	answer, err := p.conn.call(ctx, request, &pb.Command{Body: &pb.Command_RegisterSchema{
		RegisterSchema: &pb.RegisterSchema{Request: request, Topic: p.topic, Schema: sent},
	}})
	if err != nil {
		return nil, err
	}
	registered := answer.GetRegisterSchemaResponse()
	if registered == nil || registered.Code != nil {
		return nil, refusal{registered.GetCode(), registered.GetText()}
	}
	return registered.SchemaVersion, nil
}

// MarkOf reads a mark off the wire.
func MarkOf(m *pb.Mark) topics.Mark {
	return topics.Mark{Cluster: m.Cluster, ID: entry.ID{Ledger: m.Ledger, Entry: m.Entry}, PublishTime: m.PublishTime}
}

// WireMark undoes MarkOf.
func WireMark(m topics.Mark) *pb.Mark {
	return &pb.Mark{Cluster: m.Cluster, Ledger: m.ID.Ledger, Entry: m.ID.Entry, PublishTime: m.PublishTime}
}
