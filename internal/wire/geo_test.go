package wire

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
)

func copied(t *testing.T, c Copy) Send {
	frames, err := AppendCopy(nil, c)
	require.NoError(t, err)
	frame, err := NewReader(bytes.NewReader(frames), len(frames)).Next()
	require.NoError(t, err)
	return frame.Send
}

func TestACopySaysWhereItIsFromAndLeavesItsTransaction(t *testing.T) {
	m := Single{Key: "k", Payload: []byte("hello"), PublishTime: 7, DeliverAt: 9, SchemaVersion: []byte("version1")}
	header, data := Compose("p", 3, m)
	inTxn := AppendNumber(AppendNumber(nil, FieldTxnLow, 1), FieldTxnHigh, 2)
	data, err := appendEdited(nil, data, AppendBytes(AppendBytes(inTxn, fieldReplicateTo, []byte("west")), fieldReplicateTo, []byte("north")))
	require.NoError(t, err)
	for cluster, reaches := range map[string]bool{"west": true, "north": true, "south": false} {
		route, err := RouteOf(data, cluster)
		require.NoError(t, err)
		require.Equal(t, Route{Reaches: reaches, PublishTime: 7, Messages: 1, SchemaVersion: m.SchemaVersion}, route)
	}

	from, id := strings.Repeat("e", names.MaxSegment), entry.ID{Ledger: 1 << 52, Entry: 5}
	m.SchemaVersion = []byte("version2")
	send := copied(t, Copy{Producer: 4, From: from, ID: id, Messages: 1, SchemaVersion: m.SchemaVersion, Data: data})
	require.Equal(t, Send{Producer: 4, Sequence: id.Ledger, LastSequence: id.Entry, Header: header, Data: send.Data, Routed: true, Stamped: true}, send)
	require.LessOrEqual(t, len(send.Data), len(data)+StampRoom)
	require.False(t, bytes.Contains(send.Data, inTxn))
	messages, err := Unpack(send.Data)
	require.NoError(t, err)
	require.Equal(t, []Single{m}, messages)
	route, err := RouteOf(send.Data, "west")
	require.NoError(t, err)
	require.Equal(t, from, route.From)
	require.Equal(t, &id, route.Origin)

	_, annotated, err := Annotate(send.Data, "", nil)
	require.NoError(t, err)
	route, err = RouteOf(annotated, "west")
	require.NoError(t, err)
	require.Nil(t, route.Origin)
}

// Whatever a gateway lets in can be routed, and its copy is let in too.
func FuzzCopy(f *testing.F) {
	_, data := Compose("p", 3, Single{Key: "k", Payload: []byte("hello"), Properties: map[string]string{"a": "b"}})
	f.Add(data[checksumPrefix:])
	f.Fuzz(func(t *testing.T, body []byte) {
		stored := Send{Data: Seal(body)}
		route, err := RouteOf(stored.Data, "west")
		if new(sendDecoder).entry(&stored) != nil || stored.Refusal != nil {
			return
		}
		require.NoError(t, err)
		require.Equal(t, stored.PublishTime, route.PublishTime)
		require.Equal(t, stored.Messages, route.Messages)
		send := copied(t, Copy{From: "east", ID: entry.ID{Ledger: 1}, Messages: route.Messages, SchemaVersion: route.SchemaVersion, Data: stored.Data})
		require.Nil(t, send.Refusal)
		require.Equal(t, stored.Header, send.Header)

		send.Data, err = Unstamp(send.Data)
		require.NoError(t, err)
		require.NoError(t, new(sendDecoder).entry(&send))
		require.False(t, send.Stamped)
	})
}
