package schema

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// A pair is the format of KeyValue. Its data holds the definitions of its halves,
// and its properties name their types.
type pair struct {
	halves [2]*Definition
	// separated says that the key travels as the message's key, not in the payload.
	separated bool
}

var halfNames = [2]string{"key", "value"}

func parsePair(s Schema) (format, error) {
	data, err := splitHalves(s.Data)
	if err != nil {
		return nil, fmt.Errorf("its data %w", err)
	}
	p := pair{separated: s.Properties["kv.encoding.type"] == "SEPARATED"}
	for i, name := range halfNames {
		half := Schema{Data: data[i]}
		if half.Type, err = parseType(cmp.Or(s.Properties[name+".schema.type"], "BYTES")); err == nil && half.Type == KeyValue {
			return nil, fmt.Errorf("its %s is a KEY_VALUE too, and those do not nest", name)
		}
		if err == nil {
			p.halves[i], err = Parse(half)
		}
		if err != nil {
			return nil, fmt.Errorf("in its %s, %w", name, err)
		}
	}
	return p, nil
}

var errHalves = errors.New("is not a key and a value, each after its length in 4 bytes")

// splitHalves returns nil for a half whose length is -1.
func splitHalves(data []byte) (halves [2][]byte, err error) {
	for i := range halves {
		if len(data) < 4 {
			return halves, errHalves
		}
		size := int(int32(binary.BigEndian.Uint32(data)))
		if data = data[4:]; size < -1 || size > len(data) {
			return halves, errHalves
		}
		if size >= 0 {
			halves[i], data = data[:size], data[size:]
		}
	}
	return halves, nil
}

func (p pair) canonical() ([]byte, error) {
	return fmt.Append(slices.Concat(p.halves[0].Fingerprint[:], p.halves[1].Fingerprint[:]), p.separated), nil
}

func (p pair) reads(other format) error {
	writer := other.(pair)
	if p.separated != writer.separated {
		return errors.New("one has the key INLINE, and the other SEPARATED")
	}
	for i, name := range halfNames {
		if err := p.halves[i].reads(writer.halves[i]); err != nil {
			return fmt.Errorf("in the %s, %w", name, err)
		}
	}
	return nil
}

func (p pair) appendJSON(out, payload []byte) ([]byte, error) {
	if p.separated {
		return p.halves[1].format.appendJSON(out, payload)
	}
	data, err := splitHalves(payload)
	if err != nil {
		return nil, fmt.Errorf("the payload %w", err)
	}
	for i, opening := range [2]string{`{"key":`, `,"value":`} {
		if out = append(out, opening...); data[i] == nil {
			out = append(out, "null"...)
		} else if out, err = p.halves[i].format.appendJSON(out, data[i]); err != nil {
			return nil, fmt.Errorf("in the %s, %w", halfNames[i], err)
		}
	}
	return append(out, '}'), nil
}

// pairText is a KeyValue's data in the admin API. A primitive half is "".
type pairText struct {
	Key   json.RawMessage `json:"key"`
	Value json.RawMessage `json:"value"`
}

const noDefinition = `""`

// Text returns a valid schema's data as the admin API spells it.
func (s Schema) Text() string {
	halves, err := splitHalves(s.Data)
	if s.Type != KeyValue || err != nil {
		return string(s.Data)
	}
	for i := range halves {
		if !json.Valid(halves[i]) {
			halves[i] = []byte(noDefinition)
		}
	}
	return fmt.Sprintf(`{"key":%s,"value":%s}`, halves[0], halves[1])
}

// FromText takes a schema as the admin API spells it.
func FromText(typeName, text string, properties map[string]string) (s Schema, err error) {
	s = Schema{Data: []byte(text), Properties: properties}
	if s.Type, err = parseType(typeName); err != nil || s.Type != KeyValue {
		return s, err
	}
	var halves pairText
	if err := json.Unmarshal(s.Data, &halves); err != nil {
		return s, invalid(`write a KEY_VALUE as {"key": ..., "value": ...}: %v`, err)
	}
	s.Data = nil
	for _, half := range []json.RawMessage{halves.Key, halves.Value} {
		if string(half) == noDefinition {
			half = nil
		}
		s.Data = append(binary.BigEndian.AppendUint32(s.Data, uint32(len(half))), half...)
	}
	return s, nil
}
