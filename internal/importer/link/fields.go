package link

import (
	"encoding/binary"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// The types of the commands that are sent, each also the field number of its body.
const (
	typeConnect       = 2
	typeSubscribe     = 4
	typeProducer      = 5
	typeSend          = 6
	typeAck           = 10
	typeFlow          = 11
	typeCloseProducer = 15
	typeCloseConsumer = 16
	typePong          = 19
	typeLookup        = 23
	typeLastID        = 29
	typeAuthResponse  = 37
)

// fields is a message being encoded. The generated types will not do: they leave out
// zeros, and a broker hangs up on a command that lacks a required field.
type fields []byte

func (f fields) number(field protowire.Number, n int64) fields {
	return wire.AppendNumber(f, field, uint64(n))
}

func (f fields) flag(field protowire.Number, on bool) fields {
	return f.number(field, int64(protowire.EncodeBool(on)))
}

func (f fields) text(field protowire.Number, s string) fields {
	return wire.AppendBytes(f, field, []byte(s))
}

func (f fields) message(field protowire.Number, inner fields) fields {
	return wire.AppendBytes(f, field, inner)
}

func idFields(id entry.ID) fields { return fields{}.number(1, id.Ledger).number(2, id.Entry) }

func idOf(id *pb.MessageId) entry.ID {
	if id == nil {
		return entry.Earliest
	}
	return entry.ID{Ledger: id.GetLedger(), Entry: id.GetEntry()}
}

func encodeFrame(kind protowire.Number, body fields, data []byte) []byte {
	command := fields{}.number(1, int64(kind)).message(kind, body)
	buf := binary.BigEndian.AppendUint32(make([]byte, 0, 8+len(command)+len(data)), uint32(4+len(command)+len(data)))
	return append(append(binary.BigEndian.AppendUint32(buf, uint32(len(command))), command...), data...)
}

// A frame is a broker's command, and for a delivery its entry.
type frame struct {
	*pb.Command
	data []byte
}

// decodeFrame reads what follows a frame's size.
func decodeFrame(raw []byte) (frame, error) {
	if len(raw) < 4 || int64(binary.BigEndian.Uint32(raw)) > int64(len(raw)-4) {
		return frame{}, errors.New("a command runs past the end of its frame")
	}
	end := 4 + int(binary.BigEndian.Uint32(raw))
	f := frame{Command: &pb.Command{}}
	if err := f.UnmarshalVT(raw[4:end]); err != nil {
		return frame{}, fmt.Errorf("read a command: %w", err)
	}
	if f.GetMessage() == nil {
		return f, nil
	}
	// Old producers left the checksum out.
	const magic, checksumPrefix = "\x0e\x01", 6
	data := raw[end:]
	if len(data) < checksumPrefix || string(data[:len(magic)]) != magic {
		f.data = wire.Seal(data)
	} else if f.data = wire.Seal(data[checksumPrefix:]); string(f.data[:checksumPrefix]) != string(data[:checksumPrefix]) {
		return frame{}, fmt.Errorf("entry %s does not match its checksum", idOf(f.GetMessage().GetId()))
	}
	return f, nil
}
