package geo

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/internal/version"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

const (
	// maxAnswer is the largest frame that the other cluster may send, in bytes.
	maxAnswer = 1 << 20

	dialTime = 10 * time.Second
	// answerTime is longer than a node holds a request for a topic that is moving.
	answerTime = 30 * time.Second
	pingEvery  = 3 * time.Second
	// maxSilence is how long a link can be dead before it is taken for that.
	maxSilence = 15 * time.Second
	// linger is how long a producer or a connection is kept that has nothing to do.
	linger = time.Minute
)

var errIdle = errors.New("the connection was closed as idle")

// A conn is a connection to a node of another cluster. Any goroutine may use it.
type conn struct {
	socket   net.Conn
	address  string
	maxFrame int
	// alive ends with the connection, and has the cause.
	alive  context.Context
	fail   context.CancelCauseFunc
	pinged chan struct{}

	writing sync.Mutex

	mu        sync.Mutex
	lastID    uint64
	used      time.Time
	requests  map[uint64]chan *pb.Command
	producers map[uint64]*producer
}

// dial returns a connection that lives while serve runs, and no longer than ctx.
func dial(ctx context.Context, to route, address string) (c *conn, serve func(), err error) {
	method, data, err := to.credentials()
	if err != nil {
		return nil, nil, err
	}
	dialer := &net.Dialer{Timeout: dialTime}
	open := dialer.DialContext
	if to.secure {
		config, err := to.tlsConfig()
		if err != nil {
			return nil, nil, err
		}
		open = (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext
	}
	socket, err := open(ctx, "tcp", address)
	if err != nil {
		return nil, nil, err
	}
	c = &conn{
		socket: socket, address: address, pinged: make(chan struct{}, 1), used: time.Now(),
		requests: map[uint64]chan *pb.Command{}, producers: map[uint64]*producer{},
	}
	c.alive, c.fail = context.WithCancelCause(ctx)
	context.AfterFunc(c.alive, func() {
		_ = socket.SetDeadline(time.Now()) // TLS would wait to say goodbye.
		_ = socket.Close()
	})
	frames := wire.NewReader(socket, maxAnswer)
	c.send(&pb.Command{Body: &pb.Command_Connect{Connect: &pb.Connect{
		ClientVersion: "Geminga " + version.String(), ProtocolVersion: wire.ProtocolVersion, AuthMethod: method, AuthData: []byte(data),
	}}})
	answer, err := c.next(frames)
	if err == nil && answer.GetConnected() == nil {
		err = refusalIn(answer)
	}
	if err != nil {
		c.fail(err)
		return nil, nil, fmt.Errorf("connect to %s: %w", address, err)
	}
	c.maxFrame = int(answer.GetConnected().MaxMessageSize) + wire.Slack
	return c, func() {
		var pinging sync.WaitGroup
		pinging.Go(c.keepAlive)
		c.lose(c.read(frames))
		pinging.Wait()
	}, nil
}

func (c *conn) lose(cause error) {
	c.fail(fmt.Errorf("the connection to %s is lost: %w", c.address, cause))
}

func (c *conn) next(frames *wire.Reader) (*pb.Command, error) {
	if !frames.Ready() {
		if err := c.socket.SetReadDeadline(time.Now().Add(maxSilence)); err != nil {
			return nil, err
		}
	}
	frame, err := frames.Next()
	return frame.Command, err
}

func (c *conn) read(frames *wire.Reader) error {
	for {
		command, err := c.next(frames)
		if err != nil {
			return err
		}
		c.take(command)
	}
}

func (c *conn) take(command *pb.Command) {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := func(request uint64) {
		if waiting := c.requests[request]; waiting != nil {
			delete(c.requests, request)
			waiting <- command
		}
	}
	switch body := command.GetBody().(type) {
	case *pb.Command_Receipt:
		c.producers[body.Receipt.GetProducer()].confirm(body.Receipt)
	case *pb.Command_SendError:
		c.producers[body.SendError.GetProducer()].end(errors.New(body.SendError.GetText()))
	case *pb.Command_CloseProducer:
		c.producers[body.CloseProducer.GetId()].end(errDropped)
	case *pb.Command_Ping:
		sleep.Wake(c.pinged)
	case *pb.Command_Success:
		answer(body.Success.GetRequest())
	case *pb.Command_Error:
		answer(body.Error.GetRequest())
	case *pb.Command_LookupResponse:
		answer(body.LookupResponse.GetRequest())
	case *pb.Command_ProducerSuccess:
		answer(body.ProducerSuccess.GetRequest())
	case *pb.Command_RegisterSchemaResponse:
		answer(body.RegisterSchemaResponse.GetRequest())
	}
}

// keepAlive also answers pings, since the reader must never wait for a write.
func (c *conn) keepAlive() {
	for ticks := time.Tick(pingEvery); ; {
		select {
		case <-c.alive.Done():
			return
		case <-c.pinged:
			c.send(&pb.Command{Body: &pb.Command_Pong{Pong: &pb.Empty{}}})
		case <-ticks:
			if c.idle() {
				c.fail(errIdle)
			}
			c.send(&pb.Command{Body: &pb.Command_Ping{Ping: &pb.Empty{}}})
		}
	}
}

func (c *conn) idle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.producers) == 0 && time.Since(c.used) > linger
}

func (c *conn) send(command *pb.Command) { c.write(wire.AppendCommand(nil, command)) }

// write ends the connection if it fails.
func (c *conn) write(frames []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if _, err := c.socket.Write(frames); err != nil {
		c.lose(err)
	}
}

// newID returns a number for a request or a producer.
func (c *conn) newID() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID, c.used = c.lastID+1, time.Now()
	return c.lastID
}

// call sends a command that has the given request id, and returns the answer unless
// that is an Error.
func (c *conn) call(ctx context.Context, request uint64, command *pb.Command) (*pb.Command, error) {
	waiting := make(chan *pb.Command, 1)
	c.mu.Lock()
	c.requests[request] = waiting
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.requests, request)
	}()
	c.send(command)
	select {
	case answer := <-waiting:
		if answer.GetError() != nil {
			return nil, refusalIn(answer)
		}
		return answer, nil
	case <-c.alive.Done():
		return nil, context.Cause(c.alive)
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(answerTime):
		return nil, fmt.Errorf("%s has not answered within %v", c.address, answerTime)
	}
}

// A refusal is the other cluster's own word, as against a failure to reach it.
type refusal struct {
	code pb.Code
	text string
}

func (r refusal) Error() string { return fmt.Sprintf("the other cluster refuses: %.500s", r.text) }

func refusalIn(answer *pb.Command) error {
	return refusal{answer.GetError().GetCode(), answer.GetError().GetText()}
}
