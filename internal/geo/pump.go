package geo

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/topics"
)

const (
	firstPause = 20 * time.Millisecond
	maxPause   = time.Second
	// maxWrite is where a pump lets the connection's other users have a turn, in bytes.
	maxWrite = 256 << 10
)

// A pump sends a replicator's entries without waiting for each receipt. It has a
// producer only from its first entry until it has had none for a while, so a topic
// that is quiet here can rest, or be deleted, there.
type pump struct {
	*link
	// news follows each delivery, receipt and end of the producer.
	news  chan struct{}
	mu    sync.Mutex
	inbox []dispatchers.Deliver // the window bounds it

	queue
	producer *producer
	schemas  schemaMap
	window   int64
	pause    time.Duration
	outflow  topics.Outflow
}

func newPump(l *link) *pump {
	return &pump{link: l, news: make(chan struct{}, 1), queue: queue{confirmed: entry.Earliest}, window: firstWindow, pause: firstPause}
}

func (p *pump) put(deliver dispatchers.Deliver) {
	p.mu.Lock()
	p.inbox = append(p.inbox, deliver)
	p.mu.Unlock()
	sleep.Wake(p.news)
}

func (p *pump) run(ctx context.Context) {
	defer p.detach()
	idle := time.NewTimer(linger)
	defer idle.Stop()
	for ctx.Err() == nil {
		if err := p.step(ctx); err != nil {
			p.backOff(ctx, err)
			continue
		}
		idle.Reset(linger)
		select {
		case <-ctx.Done():
		case <-p.news:
		case <-idle.C: // With entries left, a receipt is long overdue: they go again.
			p.detach()
		}
	}
}

func (p *pump) step(ctx context.Context) error {
	p.mu.Lock()
	inbox := p.inbox
	p.inbox = nil
	p.mu.Unlock()
	for _, deliver := range inbox {
		p.add(deliver, p.Cluster)
	}
	var ended *error
	if p.producer != nil {
		ended = p.producer.ended.Load()
		if receipt := p.producer.receipt.Swap(nil); receipt != nil {
			p.confirmed, p.window, p.pause, p.outflow.Blocked = *receipt, fullWindow, firstPause, ""
		}
	}
	if ended != nil {
		p.detach()
	}
	switch p.report(); {
	case len(p.items) == 0:
		return nil
	case ended != nil:
		return *ended
	case p.producer == nil:
		if err := p.open(ctx); err != nil {
			return err
		}
		p.report()
	}
	return p.push(ctx)
}

// report acks what is settled, and tells the topic how things stand.
func (p *pump) report() {
	s, found := p.settle()
	if found {
		p.send(p.Dispatcher, dispatchers.Feedback{Session: p.self, Acks: []dispatchers.Ack{{ID: s.last, Cumulative: true}}})
		p.send(p.Dispatcher, dispatchers.Drained{Session: p.self, Bytes: s.credit, Window: p.window})
	}
	if p.outflow.Oldest = p.oldest(); len(p.items) == 0 {
		p.pause, p.outflow.Blocked = firstPause, ""
	}
	p.send(p.Actor, topics.Replicating{Cluster: p.Cluster, Messages: s.messages, Bytes: s.bytes, Outflow: p.outflow})
}

func (p *pump) backOff(ctx context.Context, cause error) {
	p.detach()
	p.window, p.outflow.Blocked = firstWindow, cause.Error()
	p.report()
	// Most failures pass by themselves, so the log hears only of one that lasts.
	if p.pause < maxPause && 2*p.pause >= maxPause && ctx.Err() == nil {
		p.log.Warn("replication is blocked, and keeps trying", "topic", p.Topic.String(), "cluster", p.Cluster, "cause", cause)
	}
	sleep.For(ctx, p.pause)
	p.pause = min(2*p.pause, maxPause)
}

func (p *pump) detach() {
	if p.producer != nil {
		p.producer.close()
	}
	p.producer, p.sent, p.schemas = nil, 0, schemaMap{}
	p.outflow.Address, p.outflow.Since = "", time.Time{}
}

func (p *pump) open(ctx context.Context) error {
	standing, err := p.audit(ctx)
	if err != nil {
		return err
	}
	as := &pb.Replicator{From: p.broker.Cluster, To: p.Cluster, Partitions: p.partitions()}
	if as.Life, err = p.life(); err != nil {
		return err
	}
	for _, sub := range standing.Subscriptions {
		as.Subscriptions = append(as.Subscriptions, sub.Name)
	}
	for {
		if p.producer, err = p.attach(ctx, p.Topic, as, p.news); err != nil {
			return err
		}
		mark := p.producer.mark
		switch ours, err := p.vouch(ctx, mark); {
		case err != nil:
			return err
		case ours:
			p.confirmed, p.outflow.Address, p.outflow.Since = mark.ID, p.producer.conn.address, p.producer.since
			return nil
		}
		p.log.Warn("another cluster has entries of an earlier life of this topic; it is sent this one's after them", "topic", p.Topic.String(), "cluster", p.Cluster)
		p.detach()
		as.Forget = WireMark(mark)
	}
}

// vouch reports whether a mark may be believed. One that is left from before the topic
// was made anew, or its cluster restored, would pass new entries for repeats. The topic
// answers only as the true owner, so one that has been deposed disowns no mark.
func (p *pump) vouch(ctx context.Context, mark topics.Mark) (bool, error) {
	fetch := func(id entry.ID) (entry.Entry, error) {
		return kit.Ask[entry.Entry](ctx, p.broker.System, p.Actor, topics.Fetch{ID: id})
	}
	if p.items[0].id.Compare(mark.ID) > 0 {
		return true, nil
	}
	if marked, err := fetch(mark.ID); !errors.Is(err, fault.NotFound) {
		return marked.PublishTime == mark.PublishTime, err
	}
	// It was never stored here, unless it has expired, and then so has all before it.
	for i := 0; i < len(p.items) && p.items[i].id.Compare(mark.ID) <= 0; i++ {
		if _, err := fetch(p.items[i].id); !errors.Is(err, fault.NotFound) {
			return false, err
		}
	}
	if p.items[len(p.items)-1].id.Compare(mark.ID) <= 0 {
		// What follows them may yet be stored, and before the mark.
		for i := range p.items {
			p.items[i].wanted = false
		}
		return false, errors.New("the entries that it had to send have expired")
	}
	return true, nil
}

func (p *pump) push(ctx context.Context) (err error) {
	var frames []byte
	for it := p.next(); it != nil; it = p.next() {
		c := wire.Copy{Producer: p.producer.id, From: p.broker.Cluster, ID: it.id, Messages: it.route.Messages, Data: it.data}
		if c.SchemaVersion, err = p.translate(ctx, it.route.SchemaVersion); err != nil {
			break
		}
		if len(it.data)+2*wire.StampRoom > p.producer.conn.maxFrame {
			err = fmt.Errorf("entry %s has %d bytes, over the other cluster's broker.max_message_size; raise that", it.id, len(it.data))
			break
		}
		if frames, err = wire.AppendCopy(frames, c); err != nil {
			break
		}
		if len(frames) >= maxWrite {
			p.producer.conn.write(frames)
			frames = frames[:0]
		}
	}
	if len(frames) > 0 {
		p.producer.conn.write(frames)
	}
	return err
}
