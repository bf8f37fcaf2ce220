package link

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/version"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

const (
	protocolVersion = 19
	typePing        = 18
	dialTime        = 10 * time.Second
	// answerTime is how long a broker may owe an answer, or take no bytes.
	answerTime = time.Minute
	// maxFrame is the largest frame that is read, in bytes.
	maxFrame = 256 << 20
	// readAhead is how many frames may wait. Then the socket is not read.
	readAhead  = 8
	maxLookups = 20
	// self is the id of a connection's one producer or consumer.
	self = 1
)

// ErrQuiet says that nothing came in the time that was given.
var ErrQuiet = cli.WithStatus(cli.Unavailable, errors.New("the broker sends nothing"))

type conn struct {
	ctx      context.Context
	close    context.CancelCauseFunc
	broker   Broker
	socket   net.Conn
	frames   chan frame
	requests int64
	// maxMessage is the broker's limit, in bytes.
	maxMessage int
}

// dial returns a connection that lasts until it is closed, or ctx ends.
func dial(ctx context.Context, b Broker) (*conn, error) {
	socket, err := b.open(ctx)
	if err != nil {
		return nil, err
	}
	c := &conn{broker: b, socket: socket, frames: make(chan frame, readAhead)}
	c.ctx, c.close = context.WithCancelCause(ctx)
	context.AfterFunc(c.ctx, func() { _ = socket.Close() }) // Whatever counts has been confirmed.
	go func() {
		defer close(c.frames)
		c.close(c.lost(c.read()))
	}()
	method, secret := b.proof()
	hello := fields{}.text(1, "geminga-import "+version.String()).text(3, secret).number(4, protocolVersion).text(5, method)
	if b.Behind != "" {
		hello = hello.text(6, b.Behind)
	}
	welcome, err := c.ask(typeConnect, hello, func(f frame) bool { return f.GetConnected() != nil })
	if err != nil {
		c.close(err)
		return nil, err
	}
	c.maxMessage = int(welcome.GetConnected().GetMaxMessageSize())
	return c, nil
}

func (c *conn) lost(err error) error {
	return cli.WithStatus(cli.Unavailable, fmt.Errorf("lost the connection to %s: %w", c.broker.URL, err))
}

// read passes frames on, but for those that keep the connection alive.
func (c *conn) read() error {
	in := bufio.NewReaderSize(c.socket, 64<<10)
	for {
		var size uint32
		if err := binary.Read(in, binary.BigEndian, &size); err != nil {
			return err
		}
		if size > maxFrame {
			return fmt.Errorf("a frame claims %d bytes; does the port speak Pulsar's protocol, and with the same choice of TLS?", size)
		}
		raw := make([]byte, size)
		if _, err := io.ReadFull(in, raw); err != nil {
			return err
		}
		f, err := decodeFrame(raw)
		switch {
		case err != nil:
		case f.GetType() == typePing:
			err = c.write(typePong, nil, nil)
		case f.GetAuthChallenge() != nil:
			method, secret := c.broker.proof()
			err = c.write(typeAuthResponse, fields{}.message(2, fields{}.text(1, method).text(2, secret)).number(3, protocolVersion), nil)
		default:
			select {
			case c.frames <- f:
			case <-c.ctx.Done():
				err = c.ctx.Err()
			}
		}
		if err != nil {
			return err
		}
	}
}

// write may be called from both goroutines, since a frame is one Write.
func (c *conn) write(kind protowire.Number, body fields, data []byte) error {
	err := c.socket.SetWriteDeadline(time.Now().Add(answerTime))
	if err == nil {
		_, err = c.socket.Write(encodeFrame(kind, body, data))
	}
	if err != nil {
		return c.lost(err)
	}
	return nil
}

// await returns the next frame that is wanted, and drops the others.
func (c *conn) await(patience time.Duration, wanted func(frame) bool) (frame, error) {
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	for {
		select {
		case f, open := <-c.frames:
			switch {
			case !open:
				return frame{}, context.Cause(c.ctx)
			case f.GetError() != nil:
				return frame{}, c.refusal(f.GetError().GetCode(), f.GetError().GetText())
			case f.GetSendError() != nil:
				return frame{}, c.refusal(f.GetSendError().GetCode(), f.GetSendError().GetText())
			case f.GetCloseConsumer() != nil, f.GetCloseProducer() != nil:
				return frame{}, c.dismissed()
			case wanted(f):
				return f, nil
			}
		case <-timeout.C:
			return frame{}, ErrQuiet
		}
	}
}

// dismissed waits a little for the reason, which a node sends after the close.
func (c *conn) dismissed() error {
	select {
	case f := <-c.frames:
		if refused := f.GetSendError(); refused != nil {
			return c.refusal(refused.GetCode(), refused.GetText())
		}
	case <-time.After(100 * time.Millisecond):
	}
	return c.lost(errors.New("the broker closed the topic"))
}

func (c *conn) ask(kind protowire.Number, body fields, wanted func(frame) bool) (frame, error) {
	if err := c.write(kind, body, nil); err != nil {
		return frame{}, err
	}
	return c.await(answerTime, wanted)
}

func (c *conn) request() int64 {
	c.requests++
	return c.requests
}

func succeeded(f frame) bool { return f.GetSuccess() != nil }

// leave ends the connection's producer or consumer, so that the next finds its place free.
func (c *conn) leave(kind protowire.Number) {
	if c.write(kind, fields{}.number(1, self).number(2, c.request()), nil) == nil {
		_, _ = c.await(time.Second, succeeded) // Hanging up ends it too, only later.
	}
	c.close(nil)
}

// A Limit is a refusal that a broker's policies may be the cause of.
type Limit struct {
	error
	// Text is the broker's own.
	Text string
}

func (c *conn) refusal(code pb.Code, text string) error {
	err := fmt.Errorf("%s refuses: %.300q", c.broker.URL, text)
	if code == pb.Code_CODE_NOT_ALLOWED || code == pb.Code_CODE_CONSUMER_BUSY || code == pb.Code_CODE_TOO_MANY_REQUESTS {
		err = &Limit{err, text}
	}
	switch code {
	case pb.Code_CODE_AUTHENTICATION, pb.Code_CODE_AUTHORIZATION:
		return cli.WithStatus(cli.Denied, err)
	case pb.Code_CODE_NOT_ALLOWED, pb.Code_CODE_INVALID_TOPIC_NAME, pb.Code_CODE_INCOMPATIBLE_SCHEMA, pb.Code_CODE_TOPIC_TERMINATED:
		return err
	}
	return cli.WithStatus(cli.Unavailable, err)
}
