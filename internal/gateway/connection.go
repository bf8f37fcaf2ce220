package gateway

import (
	"crypto/tls"
	"net"
	"os"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/topics"
)

// probeTime is how long a client has to answer a ping when another wants its place.
const probeTime = 5 * time.Second

// probe asks a connection whether its client lives. It answers kit.Done, or ends.
type probe struct{}

// Messages are those that connections send to each other, on any node.
var Messages = []any{probe{}}

type connection struct {
	gateway *Gateway
	socket  net.Conn
	host    *kit.Host
	credit  *credit
	writer  *writer

	hello *pb.Connect // nil until the client has connected
	login login
	ending
	replies  []byte // not yet with the writer
	settle   func()
	requests int // under way on goroutines
	probers  []kit.PID
	probe    *kit.Alarm

	links
	producers map[uint64]*producer
	consumers map[uint64]*consumer
	seekers   map[uint64]*seeker // see goSeekAgain
	// trails are those of producers that were told to reconnect, and have not yet sent
	// here again. Past maxLinks of them, the connection ends.
	trails map[uint64]*trail
	// producerIDs is above the id of every producer that the client has asked for.
	producerIDs uint64
	gathered    []role // those with sends or feedback from the current batch
	watchers    watchers
}

func newConnection(g *Gateway, socket net.Conn) *connection {
	c := &connection{
		gateway: g, socket: socket, credit: newCredit(g.inbound), links: newLinks(), trails: map[uint64]*trail{},
		producers: map[uint64]*producer{}, consumers: map[uint64]*consumer{}, seekers: map[uint64]*seeker{},
		watchers: watchers{byID: map[uint64]*watcher{}},
	}
	c.writer = &writer{conn: c, wake: make(chan struct{}, 1)}
	return c
}

func (c *connection) Start(h *kit.Host) {
	c.host, c.settle = h, h.Coalesce(c.flush)
	c.probe = h.NewAlarm(func() {
		if c.credit.starved() {
			c.answerProbes()
			return
		}
		c.finish(os.ErrDeadlineExceeded)
	})
	kit.Go(h, c.read, c.readerEnded)
	kit.Go(h, c.writer.run, c.writerEnded)
	h.After(c.gateway.KeepAlive, c.keepAlive)
}

// Stop need not end sessions: their topics watch the connection.
func (c *connection) Stop() {
	_ = bare(c.socket).Close() // Whatever mattered has been written, or cannot be.
	c.credit.close()
	for topic := range c.watched {
		c.host.Unwatch(topic)
	}
	for _, r := range c.roles {
		if _, ok := r.(*consumer); ok {
			c.gateway.consumers.Add(-1)
		}
	}
}

// bare returns the socket under TLS, whose own way to close can wait for the client.
func bare(socket net.Conn) net.Conn {
	if secure, ok := socket.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return socket
}

func (c *connection) Receive(msg any) {
	switch msg := msg.(type) {
	case topics.Receipts:
		withRole(c, msg.Session, func(p *producer) { c.receipts(p, msg) })
	case dispatchers.Deliver:
		withRole(c, msg.Session, func(k *consumer) { c.deliver(k, msg) })
	case dispatchers.Acked:
		withRole(c, msg.Session, func(k *consumer) { c.acked(k, msg.Refused) })
	case topics.Held:
		withRole(c, msg.Session, c.hold)
	case topics.Queued:
		withRole(c, msg.Session, c.queued)
	case topics.Attached:
		withRole(c, msg.Session, func(p *producer) { c.attached(p, msg) })
	case dispatchers.Joined:
		withRole(c, msg.Session, func(k *consumer) { c.joined(k, msg.Dispatcher) })
	case dispatchers.ActiveChanged:
		withRole(c, msg.Session, func(k *consumer) { c.activeChanged(k, msg.Active) })
	case dispatchers.ReachedEnd:
		withRole(c, msg.Session, c.reachedEnd)
	case session.Refused:
		withRole(c, msg.Session, func(r role) { c.refused(r, msg) })
	case session.Ended:
		withRole(c, msg.Session, c.ended)
	case kit.Terminated:
		c.topicEnded(msg.Who)
	case probe:
		c.probers = append(c.probers, c.host.Sender())
		c.probe.Set(time.Now().Add(probeTime))
		c.ping()
	case recheck:
		c.recheck()
	case drain:
		c.drain()
	}
}

func (c *connection) session(id session.ID) session.Session {
	return session.Session{Conn: c.host.Self(), ID: id}
}

// patience is how long a client may neither write nor read.
func (c *connection) patience() time.Duration { return 2 * c.gateway.KeepAlive }

func (c *connection) keepAlive() {
	if c.hello != nil {
		c.ping()
	}
	c.host.After(c.gateway.KeepAlive, c.keepAlive)
}

func (c *connection) ping() { c.reply(&pb.Command{Body: &pb.Command_Ping{Ping: &pb.Empty{}}}) }

func (c *connection) answerProbes() {
	c.probe.Clear()
	for _, prober := range c.probers {
		c.host.Send(prober, kit.Done{})
	}
	c.probers = nil
}

// How the versions of three clients with quirks begin. The Python and Node.js
// clients are built on the one for C++.
const (
	goClient   = "Pulsar-Go"
	cppClient  = "Pulsar-CPP"
	javaClient = "Pulsar-Java"
)

func (c *connection) speaks(client string) bool {
	return strings.HasPrefix(strings.Replace(c.hello.ClientVersion, " ", "-", 1), client)
}
