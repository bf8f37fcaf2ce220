package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/topics"
)

// The protocol versions that brought two notices.
const (
	versionEndOfTopic   = 9
	versionActiveChange = 12
)

var subscriptionTypes = map[pb.Subscribe_Type]dispatchers.Type{
	pb.Subscribe_TYPE_EXCLUSIVE:  dispatchers.Exclusive,
	pb.Subscribe_TYPE_SHARED:     dispatchers.Shared,
	pb.Subscribe_TYPE_FAILOVER:   dispatchers.Failover,
	pb.Subscribe_TYPE_KEY_SHARED: dispatchers.KeyShared,
}

type consumer struct {
	link
	subscribe  topics.Subscribe
	partition  int
	dispatcher kit.PID // zero until joined

	// active is whether a Failover consumer is fed, until its client is told.
	active *bool
	// listens is set once the client can be told.
	listens bool

	held    bool // its permits wait for goRepeat to pass
	permits int64
	acks    []dispatchers.Ack
	next    ackFlight
	flights []ackFlight // with the dispatcher, the oldest first
}

// cppStart is how long a C++ client's subscription is held. That client finishes
// building a consumer after it has sent the request, and crashes on a message that
// comes before then.
const cppStart = 20 * time.Millisecond

// goRepeat is how long a Go client's first permits wait, after a node has gone down.
// If a connection has ended during a subscribe, that client subscribes once more as
// soon as it has succeeded. It empties its queue in between while messages still
// come, so it would skip some, and a cumulative ack would lose them.
const goRepeat = 250 * time.Millisecond

// goListen is how long a Go client that gives no permits waits to hear whether it is the
// active consumer. Before version 0.20 it drops what comes right behind its success.
const goListen = time.Second

func (c *connection) openConsumer(msg *pb.Subscribe) error {
	l, err := c.newLink(msg.Topic, msg.Name, msg.Consumer, msg.Request, msg.Metadata)
	if err != nil {
		return err
	}
	if msg.ReadCompacted && l.topic.Domain == names.NonPersistent {
		return fault.New(fault.NotAllowed, "%s stores nothing, and so cannot be read compacted; use a persistent topic", l.topic)
	}
	if old := c.consumers[msg.Consumer]; old != nil && !old.closing {
		if err := old.repeated(l.topic); err != nil {
			return err
		}
		if !c.speaks(goClient) {
			c.succeed(msg.Request)
			return nil
		}
		c.close(old) // The client has dropped what that was sent: see goRepeat.
	}
	if old := c.consumers[msg.Consumer]; old != nil {
		l.replaces = old.id
	}
	l.createTopic = msg.CreateTopic == nil || *msg.CreateTopic
	l.schema = c.schemaOf(msg.Schema)
	k := &consumer{link: l}
	_, k.partition = l.topic.Parent()
	if k.subscribe.Subscription, err = subscriptionOf(msg); err != nil {
		return err
	}
	if k.subscribe.Consumer, err = consumerOf(msg); err != nil {
		return err
	}
	c.consumers[msg.Consumer] = k
	delete(c.seekers, msg.Consumer)
	c.gateway.consumers.Add(1)
	k.subscribe.Consumer.Client, k.subscribe.Consumer.Window = l.client, c.gateway.window()
	now, held := time.Now(), c.speaks(cppClient)
	since := now.UnixMilli() - 1000*int64(min(msg.RollbackSeconds, uint64(now.Unix())))
	c.open(k, func(ctx context.Context) (err error) {
		if held {
			time.Sleep(cppStart)
		}
		if msg.RollbackSeconds == 0 {
			return nil
		}
		// The actor reads the start only once this has returned.
		if _, err = c.gateway.Broker.Open(ctx, l.topic, l.createTopic); err == nil {
			k.subscribe.Subscription.Start, err = broker.Ask[entry.ID](ctx, c.gateway.Broker, l.topic, topics.Locate{PublishTime: since, Compacted: msg.ReadCompacted})
		}
		return err
	})
	return nil
}

func subscriptionOf(msg *pb.Subscribe) (spec topics.NewSubscription, err error) {
	spec = topics.NewSubscription{Name: msg.Subscription, Durable: msg.Durable == nil || *msg.Durable, Start: entry.Latest, Compacted: msg.ReadCompacted}
	if spec.Replicated = msg.Replicated; msg.Start != nil && !spec.Durable {
		spec.Start = idOf(msg.Start)
	} else if msg.Earliest {
		spec.Start = entry.Earliest
	}
	if spec.Properties, err = properties(msg.Properties); err != nil {
		return spec, err
	}
	if _, kept := names.Feeds(spec.Name); kept {
		return spec, fault.New(fault.NotAllowed, "subscription %.80q: names like it are kept for keyed actors; use another", spec.Name)
	}
	return spec, checkSubscription(spec.Name)
}

// checkSubscription avoids the code for a bad name, on which the C++ client tries again until it times out.
func checkSubscription(name string) error {
	switch err := names.CheckSubscription(name); {
	case err == nil:
		return nil
	case name == "":
		return fault.New(fault.ProducerBusy, "%v", err) // That client knows Pulsar's odd code for this.
	default:
		return fault.New(fault.NotAllowed, "%v", err)
	}
}

func consumerOf(msg *pb.Subscribe) (dispatchers.Consumer, error) {
	kind, known := subscriptionTypes[msg.Type]
	spec := dispatchers.Consumer{Mode: dispatchers.Mode{Type: kind, Compacted: msg.ReadCompacted}, Priority: msg.Priority, Epoch: msg.Epoch}
	switch sharing := msg.KeySharing; {
	case !known:
		return spec, fault.New(fault.Unsupported, "subscription type %d is unknown", msg.Type)
	case msg.ReadCompacted && kind.Concurrent():
		return spec, fault.New(fault.NotAllowed, "a %s subscription cannot read compacted; subscribe as Exclusive or Failover", kind)
	case kind == dispatchers.KeyShared:
		spec.Mode.Sticky, spec.Mode.OutOfOrder = sharing.GetSticky(), sharing.GetOutOfOrder()
	case kind == dispatchers.Exclusive:
		spec.Mode.Sticky = len(sharing.GetRanges()) > 0
	}
	if spec.Mode.Sticky {
		for _, r := range msg.KeySharing.Ranges {
			spec.Ranges = append(spec.Ranges, dispatchers.SlotRange{First: r.First, Last: r.Last})
		}
	}
	return spec, nil
}

func idOf(t *pb.Target) entry.ID { return entry.ID{Ledger: t.Ledger, Entry: t.Entry} }

func leftOf(t *pb.Target) entry.AckSet {
	return slices.Clone(t.AckSet[:min(len(t.AckSet), entry.MaxMessages/64)])
}

func (k *consumer) greeting(s session.Session) any {
	subscribe := k.subscribe
	subscribe.Consumer.Session = s
	return subscribe
}

// farewell goes to no one before the consumer has joined; joined then repeats it.
func (k *consumer) farewell(s session.Session) kit.Letter {
	return kit.Letter{To: k.dispatcher, Message: dispatchers.Leave{Session: s}}
}

func (c *connection) joined(k *consumer, dispatcher kit.PID) {
	k.live, k.dispatcher = true, dispatcher
	c.succeed(k.request)
	if k.closing {
		c.host.Send(dispatcher, dispatchers.Leave{Session: c.session(k.id)})
		return
	}
	if k.held = c.speaks(goClient) && c.gateway.Shaken(); k.held {
		id := k.id
		c.host.After(goRepeat, func() {
			withRole(c, id, func(k *consumer) {
				if k.held = false; !k.closing {
					k.pass(c)
				}
			})
		})
	}
	k.pass(c)
}

func (c *connection) deliver(k *consumer, msg dispatchers.Deliver) {
	if k.closing {
		return
	}
	c.flush()
	c.writer.put(output{deliver: msg, consumer: k.client.ID, partition: k.partition, dispatcher: k.dispatcher})
}

func (c *connection) activeChanged(k *consumer, active bool) {
	if k.active = &active; k.listens || !c.speaks(goClient) {
		c.tellActive(k)
		return
	}
	id := k.id
	c.host.After(goListen, func() { withRole(c, id, c.tellActive) })
}

func (c *connection) tellActive(k *consumer) {
	if k.active != nil && c.hello.ProtocolVersion >= versionActiveChange && !k.closing {
		c.reply(&pb.Command{Body: &pb.Command_ActiveChange{ActiveChange: &pb.ActiveChange{Consumer: &k.client.ID, Active: k.active}}})
	}
	k.active, k.listens = nil, true
}

// reachedEnd spares the Go and C++ clients, which hang up on this notice.
func (c *connection) reachedEnd(k *consumer) {
	if c.hello.ProtocolVersion >= versionEndOfTopic && !c.speaks(goClient) && !c.speaks(cppClient) {
		c.reply(&pb.Command{Body: &pb.Command_EndOfTopic{EndOfTopic: &pb.EndOfTopic{Consumer: &k.client.ID}}})
	}
}

func (k *consumer) dropped(c *connection) {
	c.reply(&pb.Command{Body: &pb.Command_CloseConsumer{CloseConsumer: c.closeNotice(&k.link)}})
}

func (k *consumer) remove(c *connection) {
	if c.consumers[k.client.ID] == k {
		delete(c.consumers, k.client.ID)
	}
	c.gateway.consumers.Add(-1)
	c.writer.discard(k.id)
	for _, f := range k.flights {
		for _, receipt := range f.receipts {
			c.answerAck(k.client.ID, receipt.request, errAckLost)
		}
		c.credit.give(f.credit)
	}
	k.flights = nil
}
