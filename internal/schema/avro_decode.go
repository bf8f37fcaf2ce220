package schema

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/hamba/avro/v2"
)

// A few bytes of Avro can stand for billions of nulls, or nest without end.
const (
	// maxDecoded is the most bytes of text that one Avro payload is turned into.
	maxDecoded    = 16 << 20
	maxValueDepth = 1000
)

var (
	errTooLarge   = fmt.Errorf("the value makes more than %d bytes of text, or nests deeper than %d levels", maxDecoded, maxValueDepth)
	errNoNumbers  = errors.New("the schema does not hold the fields' numbers; only PROTOBUF_NATIVE does")
	errOutOfRange = errors.New("the payload names a symbol or branch that the schema lacks")
	errLeftOver   = errors.New("the payload goes on after its value")
)

var avroConfig = avro.Config{MaxByteSliceSize: maxDecoded}.Freeze()

func (f avroFormat) appendJSON(out, payload []byte) ([]byte, error) {
	switch f.given.Type {
	case JSON:
		return appendCompact(out, payload)
	case Protobuf:
		return nil, errNoNumbers
	}
	p := avroPrinter{in: avro.NewReader(nil, 0, avro.WithReaderConfig(avroConfig)).Reset(payload), out: out}
	if p.print(f.root, 0); p.in.Error != nil {
		return nil, p.in.Error
	}
	if p.in.Peek(); p.in.Error == nil {
		return nil, errLeftOver
	}
	return p.out, nil
}

// An avroPrinter writes plain JSON: fields in their order, and unions without
// their branch's name. The library's own generic decoding has no bounds. The
// first error sticks, in the reader.
type avroPrinter struct {
	in  *avro.Reader
	out []byte
}

func (p *avroPrinter) fail(err error) {
	if p.in.Error == nil {
		p.in.Error = err
	}
}

func (p *avroPrinter) print(s avro.Schema, depth int) {
	if depth > maxValueDepth || len(p.out) > maxDecoded {
		p.fail(errTooLarge)
	}
	if p.in.Error != nil {
		return
	}
	switch s := deref(s).(type) {
	case *avro.RecordSchema:
		p.out = append(p.out, '{')
		for i, field := range s.Fields() {
			p.separate(i)
			p.key(unescaped(field.Name()))
			if p.print(field.Type(), depth+1); p.in.Error != nil {
				return
			}
		}
		p.out = append(p.out, '}')
	case *avro.ArraySchema:
		p.blocks('[', ']', func() { p.print(s.Items(), depth+1) })
	case *avro.MapSchema:
		p.blocks('{', '}', func() {
			p.key(p.in.ReadString())
			p.print(s.Values(), depth+1)
		})
	case *avro.UnionSchema:
		if i, ok := p.index(len(s.Types())); ok {
			p.print(s.Types()[i], depth+1)
		}
	case *avro.EnumSchema:
		if i, ok := p.index(len(s.Symbols())); ok {
			p.value(unescaped(s.Symbols()[i]))
		}
	case *avro.FixedSchema:
		if s.Size() < 0 || s.Size() > maxDecoded {
			p.fail(errTooLarge)
			return
		}
		fixed := make([]byte, s.Size())
		p.in.Read(fixed)
		p.value(fixed)
	default:
		p.primitive(s.Type())
	}
}

func (p *avroPrinter) primitive(t avro.Type) {
	switch t {
	case avro.Boolean:
		p.out = strconv.AppendBool(p.out, p.in.ReadBool())
	case avro.Int, avro.Long:
		p.out = strconv.AppendInt(p.out, p.in.ReadLong(), 10)
	case avro.Float:
		p.out = appendFloat(p.out, float64(p.in.ReadFloat()), 32)
	case avro.Double:
		p.out = appendFloat(p.out, p.in.ReadDouble(), 64)
	case avro.String:
		p.value(p.in.ReadString())
	case avro.Bytes:
		p.value(p.in.ReadBytes())
	default:
		p.out = append(p.out, "null"...)
	}
}

func (p *avroPrinter) blocks(opening, closing byte, item func()) {
	p.out = append(p.out, opening)
	for printed := 0; p.in.Error == nil; {
		count, _ := p.in.ReadBlockHeader()
		if count <= 0 {
			break
		}
		for ; count > 0 && p.in.Error == nil; count, printed = count-1, printed+1 {
			p.separate(printed)
			item()
		}
	}
	p.out = append(p.out, closing)
}

func (p *avroPrinter) index(choices int) (int64, bool) {
	i := p.in.ReadLong()
	if i < 0 || i >= int64(choices) {
		p.fail(errOutOfRange)
	}
	return i, p.in.Error == nil
}

func (p *avroPrinter) separate(printed int) {
	if printed > 0 {
		p.out = append(p.out, ',')
	}
}

func (p *avroPrinter) key(name string) {
	p.value(name)
	p.out = append(p.out, ':')
}

func (p *avroPrinter) value(v any) {
	var err error
	if p.out, err = appendValue(p.out, v); err != nil {
		p.fail(err)
	}
}
