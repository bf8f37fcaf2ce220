package wire

import (
	"bytes"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// populate gives every field of m, at any depth, a value that is not zero.
func populate(m protoreflect.Message) {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		if f := fields.Get(i); f.IsList() {
			list := m.Mutable(f).List()
			list.Append(sample(f, list.NewElement()))
		} else {
			m.Set(f, sample(f, m.NewField(f)))
		}
	}
}

func sample(f protoreflect.FieldDescriptor, zero protoreflect.Value) protoreflect.Value {
	if f.Message() != nil {
		populate(zero.Message())
		return zero
	}
	n := f.Number()
	return protoreflect.ValueOf(map[protoreflect.Kind]any{
		protoreflect.BoolKind: true, protoreflect.EnumKind: protoreflect.EnumNumber(1), protoreflect.DoubleKind: float64(n) / 2,
		protoreflect.Int32Kind: -int32(n), protoreflect.Int64Kind: -int64(n), protoreflect.Uint32Kind: uint32(n), protoreflect.Uint64Kind: uint64(n) << 40,
		protoreflect.StringKind: string(f.Name()), protoreflect.BytesKind: []byte(f.Name()),
	}[f.Kind()])
}

// everyCommand returns a full command of each type but Send, which needs an entry.
func everyCommand() (commands []*pb.Command) {
	bodies := new(pb.Command).ProtoReflect().Descriptor().Oneofs().ByName("body").Fields()
	for i := range bodies.Len() {
		if body := bodies.Get(i); body.Number() != typeSend {
			command := &pb.Command{Type: int32(body.Number())}
			populate(command.ProtoReflect().Mutable(body).Message())
			commands = append(commands, command)
		}
	}
	return commands
}

func TestEveryCommandSurvivesARoundTrip(t *testing.T) {
	t.Parallel()
	for _, want := range everyCommand() {
		frame := AppendCommand(nil, &pb.Command{Body: want.Body})
		require.Equal(t, frameOf(marshal(want), nil), frame, "command %d", want.Type)
		require.True(t, proto.Equal(want, readOne(t, frame).Command), "command %d", want.Type)
	}
}

func drawID(t *rapid.T) entry.ID {
	return entry.ID{Ledger: rapid.Int64().Draw(t, "ledger"), Entry: rapid.Int64().Draw(t, "entry")}
}

func TestAReceiptIsWhatTheGeneratedCodeWrites(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		before := rapid.SliceOf(rapid.Byte()).Draw(t, "before")
		producer, id := rapid.Uint64().Draw(t, "producer"), drawID(t)
		first, last := rapid.Int64().Draw(t, "first"), rapid.Int64().Draw(t, "last")
		want := frameOf(marshal(&pb.Command{Type: typeReceipt, Body: &pb.Command_Receipt{Receipt: &pb.Receipt{
			Producer: &producer, Sequence: &first, HighestSequence: &last, Id: &pb.MessageId{Ledger: &id.Ledger, Entry: &id.Entry},
		}}}), nil)
		require.Equal(t, append(bytes.Clone(before), want...), AppendReceipt(before, producer, first, last, id))
	})
}

func TestAMessageIsWhatTheGeneratedCodeWrites(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		before, data := rapid.SliceOf(rapid.Byte()).Draw(t, "before"), rapid.SliceOf(rapid.Byte()).Draw(t, "data")
		m := Message{
			Consumer: rapid.Uint64().Draw(t, "consumer"), ID: drawID(t), Partition: rapid.IntRange(-1, math.MaxInt32).Draw(t, "partition"),
			Redeliveries: rapid.Uint32().Draw(t, "redeliveries"), Left: rapid.SliceOfN(rapid.Uint64(), 0, 100).Draw(t, "left"),
			Epoch: rapid.Ptr(rapid.Uint64(), true).Draw(t, "epoch"), DataSize: len(data),
		}
		id := &pb.MessageId{Ledger: &m.ID.Ledger, Entry: &m.ID.Entry}
		if m.Partition >= 0 {
			id.Partition = new(int32(m.Partition))
		}
		want := frameOf(marshal(&pb.Command{Type: typeMessage, Body: &pb.Command_Message{Message: &pb.Message{
			Consumer: &m.Consumer, Id: id, Redeliveries: m.Redeliveries, AckSet: m.Left, Epoch: m.Epoch,
		}}}), data)
		require.Equal(t, append(bytes.Clone(before), want...), append(AppendMessage(before, m), data...))
	})
}

// AllocsPerRun counts the whole process, so this test runs alone.
func TestReceiptsAndMessagesAllocateNothing(t *testing.T) {
	buf, widest := make([]byte, 0, 256), uint64(math.MaxUint64)
	m := Message{Consumer: widest, ID: entry.Earliest, Partition: math.MaxInt32, Redeliveries: math.MaxUint32, Left: entry.AckSet{widest}, Epoch: &widest}
	require.Zero(t, testing.AllocsPerRun(100, func() { buf = AppendReceipt(buf[:0], widest, -1, -1, entry.Earliest) }))
	require.Zero(t, testing.AllocsPerRun(100, func() { buf = AppendMessage(buf[:0], m) }))
}
