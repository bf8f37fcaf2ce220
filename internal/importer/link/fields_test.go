package link

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/wire"
)

func delivery(data []byte) []byte {
	return append(wire.AppendMessage(nil, wire.Message{ID: entry.ID{Ledger: 3}, DataSize: len(data)}), data...)[4:]
}

func TestADamagedEntryIsNotPassedOn(t *testing.T) {
	data := wire.Seal([]byte("\x00\x00\x00\x00payload"))
	f, err := decodeFrame(delivery(data))
	require.NoError(t, err)
	require.Equal(t, data, f.data)

	data[len(data)-1]++
	_, err = decodeFrame(delivery(data))
	require.EqualError(t, err, "entry 3:0 does not match its checksum")
}

func FuzzDecodeFrame(f *testing.F) {
	f.Add(delivery(wire.Seal([]byte("\x00\x00\x00\x00payload"))))
	f.Add(encodeFrame(typePong, nil, nil)[4:])
	f.Fuzz(func(t *testing.T, raw []byte) {
		if got, err := decodeFrame(raw); err == nil && got.GetMessage() != nil {
			require.Equal(t, wire.Seal(got.data[6:]), got.data)
		}
	})
}
