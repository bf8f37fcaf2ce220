package work

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// A Stream is a worker's end. One goroutine keeps calling Receive, which the
// window bounds; any may call the rest. After an error, close it and join again.
type Stream struct {
	Welcome *Welcome
	// Warn, if set, is told during Receive why a result was not committed.
	Warn func(cause string)
	conn *Conn
}

// Open declares an actor on a new connection, which it closes if it fails.
func Open(ctx context.Context, raw io.ReadWriteCloser, d *Declaration) (*Stream, error) {
	s := &Stream{conn: NewConn(raw, maxFromNode)}
	stop := context.AfterFunc(ctx, s.Close)
	err := s.declare(d)
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Stream) declare(d *Declaration) error {
	if err := s.conn.Send(&FromWorker{Declaration: d}); err != nil {
		return err
	}
	frame, err := s.read()
	if s.Welcome = frame.GetWelcome(); err == nil && s.Welcome == nil {
		return errors.New("the node did not answer the declaration")
	}
	return err
}

func (s *Stream) read() (*FromNode, error) {
	frame := new(FromNode)
	if err := s.conn.Read(func(data []byte) error {
		if err := frame.UnmarshalVT(data); err != nil {
			return fmt.Errorf("read the node's frame: %w", err)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	if frame.Refusal != nil {
		return nil, frame.Refusal
	}
	return frame, nil
}

// Receive waits for turns. Each must get a Result, even if nothing of it is done.
func (s *Stream) Receive() ([]*Turn, error) {
	frame, err := s.read()
	if frame.GetWarning() != "" && s.Warn != nil {
		s.Warn(frame.Warning)
	}
	return frame.GetTurns(), err
}

// Send sends results that pass [Result.Check]. Many at once cost less.
func (s *Stream) Send(results ...*Result) error {
	for len(results) > 0 {
		n, size := 0, 0
		for ; n < len(results) && size < MaxResult/2; n++ {
			size += results[n].SizeVT()
		}
		if err := s.conn.Send(&FromWorker{Results: results[:n]}); err != nil {
			return err
		}
		results = results[n:]
	}
	return nil
}

// Define sends a schema, for later emits to name.
func (s *Stream) Define(schema *Schema) error {
	return s.conn.Send(&FromWorker{Schemas: []*Schema{schema}})
}

// Drain asks for no more turns. Once every turn has its result the node ends the
// stream, and Receive returns io.EOF.
func (s *Stream) Drain() error { return s.conn.Send(&FromWorker{Draining: true}) }

// Close ends the stream. Turns without a result go to other workers.
func (s *Stream) Close() { s.conn.Close() }
