package dlq

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

func sized(data []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...)
}

func origin(topic string) map[string]string {
	if topic == "" {
		return nil
	}
	return map[string]string{names.PropertyRealTopic: topic}
}

func TestABatchIsRedrivenToTheOriginThatItOrItsMessagesName(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		outer         string
		members, want []string
	}{
		"a client's":                         {"", []string{"a", "b"}, []string{"a", "b"}},
		"with its first message's outside":   {"a", []string{"a", "b", ""}, []string{"a", "b", ""}},
		"a keyed actor's, which went whole":  {"in", []string{"", ""}, []string{"in", "in"}},
		"whole, and a dead letter once more": {"in", []string{"a"}, []string{"in"}},
	} {
		body := sized(records.Encode(&pb.Metadata{BatchSize: new(int32(len(c.members)))}))
		for _, topic := range c.members {
			body = slices.Concat(body, sized(records.Encode(&pb.Member{Properties: origin(topic), PayloadSize: 1})), []byte("x"))
		}
		header, data, err := wire.Annotate(wire.Seal(body), "", origin(c.outer))
		require.NoError(t, err)
		var got []string
		for _, m := range addressed(entry.Entry{Header: header, Data: data}) {
			got = append(got, m.To.Local)
		}
		require.Equal(t, c.want, got, name)
	}
}
