package shards

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/internal/work"
	"github.com/geminga-mq/geminga/topics"
)

// A producer counts for each partition by itself, so its messages on two of them can have one id.
func TestChunksFromTwoPartitionsStayApart(t *testing.T) {
	w, sent := newWorld(t, 0, defaultLimits, 2), map[string]string{"alice": "AA", "bob": "BB"}
	r := router{shards: []names.Topic{testActor.Shard(0)}, input: testInput}
	for from, key := range []string{"alice", "bob"} {
		for i := range int32(2) {
			metadata := records.Encode(&pb.Metadata{PartitionKey: []byte(key), PublishTime: w.now, ChunkedMessage: []byte("producer-0"), ChunkCount: 2, ChunkIndex: i})
			body := append(binary.BigEndian.AppendUint32(nil, uint32(len(metadata))), metadata...)
			routed := r.route(entry.ID{Ledger: int64(from + 1), Entry: int64(i)}, wire.Seal(append(body, sent[key][i])))
			w.sources[from].entries = append(w.sources[from].entries, topics.Forwarded{Sequence: topics.Sequence{Entry: int64(i)}, Data: routed[0].Data})
		}
	}
	w.join(1)
	handled := map[string]string{}
	for len(w.offers()) > 0 {
		handled[w.turns[0].Key] = string(w.turns[0].Messages[0].Payload)
		w.answer(0, with(&work.Result{Done: 1}))
	}
	require.Equal(t, sent, handled)
}
