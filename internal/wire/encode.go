package wire

import (
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// AppendCommand appends a frame. Leave the command's type zero: it is set from the body.
func AppendCommand(buf []byte, command *pb.Command) []byte {
	start, size := len(buf), command.SizeVT()
	buf = appendHead(buf, 0)
	bodyAt := len(buf)
	buf = slices.Grow(buf, size)[:bodyAt+size]
	if _, err := command.MarshalToSizedBufferVT(buf[bodyAt:]); err != nil {
		panic(err) // The generated encoders cannot fail.
	}
	number, _, _ := protowire.ConsumeTag(buf[bodyAt:])
	buf[bodyAt-1] = byte(number)
	return finish(buf, start, 0)
}

// appendHead appends room for a frame's two sizes, and its command's type.
func appendHead(buf []byte, kind byte) []byte {
	return append(buf, 0, 0, 0, 0, 0, 0, 0, 0, byte(protowire.EncodeTag(1, protowire.VarintType)), kind)
}

// finish sets the sizes of the frame at start, which dataSize more bytes are to follow.
func finish(buf []byte, start, dataSize int) []byte {
	binary.BigEndian.PutUint32(buf[start:], uint32(len(buf)-start-4+dataSize))
	binary.BigEndian.PutUint32(buf[start+4:], uint32(len(buf)-start-8))
	return buf
}

// Receipts and deliveries are written field by field: there is one for each
// entry, and the generated types would cost a dozen allocations.

// AppendReceipt appends a pb.Receipt.
func AppendReceipt(buf []byte, producer uint64, sequence, lastSequence int64, id entry.ID) []byte {
	var scratch [64]byte
	body := AppendNumber(scratch[:0], 1, producer)
	body = AppendNumber(body, 2, uint64(sequence))
	body = appendID(body, 3, id, -1)
	body = AppendNumber(body, 4, uint64(lastSequence))
	return finish(AppendBytes(appendHead(buf, typeReceipt), typeReceipt, body), len(buf), 0)
}

// A Message is what precedes an entry on its way to a consumer.
type Message struct {
	Consumer     uint64
	ID           entry.ID
	Partition    int // -1 if the topic is none
	Redeliveries uint32
	Left         entry.AckSet
	Epoch        *uint64
	DataSize     int
}

// AppendMessage appends a pb.Message. The entry's data must be written next.
func AppendMessage(buf []byte, m Message) []byte {
	var scratch [96]byte
	body := appendID(AppendNumber(scratch[:0], 1, m.Consumer), 2, m.ID, m.Partition)
	if m.Redeliveries > 0 {
		body = AppendNumber(body, 3, uint64(m.Redeliveries))
	}
	for _, word := range m.Left {
		body = AppendNumber(body, 4, word)
	}
	if m.Epoch != nil {
		body = AppendNumber(body, 5, *m.Epoch)
	}
	return finish(AppendBytes(appendHead(buf, typeMessage), typeMessage, body), len(buf), m.DataSize)
}

func appendID(buf []byte, field protowire.Number, id entry.ID, partition int) []byte {
	var scratch [40]byte
	body := AppendNumber(AppendNumber(scratch[:0], 1, uint64(id.Ledger)), 2, uint64(id.Entry))
	if partition >= 0 {
		body = AppendNumber(body, 3, uint64(partition))
	}
	return AppendBytes(buf, field, body)
}
