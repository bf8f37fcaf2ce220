package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/geminga-mq/geminga/internal/wire/pb"
)

const (
	// ProtocolVersion is the newest of Pulsar's that a node speaks.
	ProtocolVersion = 21
	// Slack is how much larger than the largest message a frame may be.
	Slack = 10 << 10

	// maxListed is the most ids, properties and ranges in one command. Decoded,
	// each can take fifty times its size.
	maxListed = 250_000

	// The buffer doubles while reads fill it, so a quiet connection costs little.
	minBuffer = 4 << 10
	maxBuffer = 128 << 10
	// A frame's memory grows with what has come of it, not with what it claims.
	firstAllocation = 256 << 10
)

// The commands that are read or written without the generated types.
const (
	typeSend    = 6
	typeReceipt = 7
	typeMessage = 9
	typePing    = 18
	typePong    = 19
)

// ErrMalformed is in the chain of every error that the peer's bytes caused.
var ErrMalformed = errors.New("malformed frame")

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}

// A Frame is a Command or, if that is nil, a Send.
type Frame struct {
	Command *pb.Command
	Send    Send
	Size    int
}

// A Reader reads a client's frames. After an error it is of no further use.
type Reader struct {
	source   io.Reader
	maxFrame int
	buf      []byte // what has been read and not used; a suffix of space's content
	space    []byte
	sends    sendDecoder
}

// NewReader returns a reader that refuses frames of more than maxFrame bytes.
func NewReader(source io.Reader, maxFrame int) *Reader {
	return &Reader{source: source, maxFrame: maxFrame, space: make([]byte, minBuffer)}
}

// Ready reports whether Next would not wait.
func (r *Reader) Ready() bool {
	return len(r.buf) >= 4 && uint64(len(r.buf)-4) >= uint64(binary.BigEndian.Uint32(r.buf))
}

// SetLimit changes the size of the largest frame.
func (r *Reader) SetLimit(maxFrame int) { r.maxFrame = maxFrame }

// NextSize waits for the start of the next frame, and returns its size.
func (r *Reader) NextSize() (int64, error) {
	if err := r.fill(4); err != nil {
		return 0, err
	}
	size := int64(binary.BigEndian.Uint32(r.buf))
	if size <= 4 || size > int64(r.maxFrame) {
		return 0, malformed("it claims %d bytes, and the limit is %d; is the client speaking Pulsar's protocol, with TLS only on the port for it?", size, r.maxFrame)
	}
	return size, nil
}

// Next returns the next frame, which shares no memory with the reader.
func (r *Reader) Next() (Frame, error) {
	size, err := r.NextSize()
	if err != nil {
		return Frame{}, err
	}
	if err := r.fill(8); err != nil {
		return Frame{}, err
	}
	commandSize := int64(binary.BigEndian.Uint32(r.buf[4:]))
	if r.buf = r.buf[8:]; commandSize > size-4 {
		return Frame{}, malformed("a command of %d bytes is in a frame of %d", commandSize, size)
	}
	frame, rest := Frame{Size: int(size)}, int(size-4-commandSize)
	command, err := r.borrow(int(commandSize))
	if err != nil {
		return Frame{}, err
	}
	kind, err := commandType(command)
	switch {
	case err != nil:
	case kind == typeSend:
		frame.Send, err = r.readSend(command, rest)
	case rest > 0:
		err = malformed("command %d is followed by %d bytes", kind, rest)
	default:
		frame.Command, err = decodeCommand(kind, command)
	}
	return frame, err
}

func (r *Reader) readSend(command []byte, size int) (Send, error) {
	send, err := r.sends.command(command)
	if err == nil {
		send.Data, err = r.take(size)
	}
	if err == nil {
		err = r.sends.entry(&send)
	}
	return send, err
}

// commandType checks that a command has no body but the one that its type names.
func commandType(command []byte) (uint64, error) {
	var kind, body uint64
	for len(command) > 0 {
		number, wireType, n := protowire.ConsumeField(command)
		switch {
		case n < 0:
			return 0, malformed("its command is no protobuf message")
		case number == 1 && wireType == protowire.VarintType:
			kind, _ = protowire.ConsumeVarint(command[1:])
		case body != 0:
			return 0, malformed("its command has two bodies")
		default:
			body = uint64(number)
		}
		command = command[n:]
	}
	if kind != body && (body != 0 || kind != typePing && kind != typePong) {
		return 0, malformed("command %d has the body of command %d", kind, body)
	}
	return kind, nil
}

func decodeCommand(kind uint64, data []byte) (*pb.Command, error) {
	if len(data) > 2*maxListed && countListed(data, 3) > maxListed {
		return nil, malformed("command %d lists more than %d items; send them in several", kind, maxListed)
	}
	command := &pb.Command{}
	switch kind {
	case typePing:
		command.Body = &pb.Command_Ping{Ping: &pb.Empty{}}
	case typePong:
		command.Body = &pb.Command_Pong{Pong: &pb.Empty{}}
	}
	if err := command.UnmarshalVT(data); err != nil {
		return nil, malformed("command %d: %v", kind, err)
	}
	if command.Body == nil {
		return nil, malformed("command %d is unknown", kind)
	}
	return command, nil
}

// countListed counts the fields that have a length, down to the given depth.
func countListed(message []byte, depth int) (count int) {
	for len(message) > 0 && depth > 0 {
		_, wireType, tag := protowire.ConsumeTag(message)
		_, _, n := protowire.ConsumeField(message)
		if n < 0 {
			break
		}
		if wireType == protowire.BytesType {
			inner, _ := protowire.ConsumeBytes(message[tag:])
			count += 1 + countListed(inner, depth-1)
		}
		message = message[n:]
	}
	return count
}

// fill buffers n bytes, which must fit the smallest buffer.
func (r *Reader) fill(n int) error {
	if len(r.buf) >= n {
		return nil
	}
	if full := r.buf != nil && cap(r.buf) == len(r.buf); full && len(r.space) < maxBuffer {
		r.space = make([]byte, 2*len(r.space))
	}
	kept := copy(r.space, r.buf)
	read, err := io.ReadAtLeast(r.source, r.space[kept:], n-kept)
	r.buf = r.space[:kept+read]
	return err
}

// borrow returns the next n bytes, which are valid until the next read.
func (r *Reader) borrow(n int) ([]byte, error) {
	if n > minBuffer {
		return r.take(n)
	}
	if err := r.fill(n); err != nil {
		return nil, err
	}
	data := r.buf[:n]
	r.buf = r.buf[n:]
	return data, nil
}

// take returns the next n bytes in memory of their own, so that a cached entry
// keeps nothing else alive.
func (r *Reader) take(n int) ([]byte, error) {
	if n <= len(r.buf) {
		data := slices.Clone(r.buf[:n])
		r.buf = r.buf[n:]
		return data, nil
	}
	data := append(make([]byte, 0, min(n, firstAllocation)), r.buf...)
	r.buf = r.buf[len(r.buf):]
	for len(data) < n {
		if len(data) == cap(data) {
			data = append(make([]byte, 0, min(n, 8*len(data))), data...)
		}
		if _, err := io.ReadFull(r.source, data[len(data):cap(data)]); err != nil {
			return nil, err
		}
		data = data[:cap(data)]
	}
	return data, nil
}
