package shards

import (
	"fmt"
	"strconv"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/forward"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/internal/work"
)

// These decide where a message goes and under which sequence, so a replay after
// an upgrade relies on them: they are part of the stored format.
const (
	// maxKey is the longest key, in bytes.
	maxKey = 4 << 10
	// maxInline is the largest message that waits in the inbox itself, and not in parts.
	maxInline = 1 << 20
	// maxMember is the largest message of a batch of several, unpacked.
	maxMember = 5 << 20
	maxChunks = 4096
)

// A router takes one input's entries apart, and addresses each message to the
// shard of its own key. It keeps nothing between entries: the chunks of a message
// all carry its key, so they meet in one shard, which joins them.
type router struct {
	shards           []names.Topic
	input, partition string
}

func (r router) route(id entry.ID, data []byte) []forward.Message {
	var m pb.Metadata
	_, err := wire.Open(data, &m)
	whole := &records.Arrival{
		Message: &work.Message{Id: messageID(id, 0), Input: r.input, Key: wire.KeyOf(&m), PublishTime: m.PublishTime},
		Parts:   partsOf(id.String(), 1), Entry: data,
	}
	switch {
	case err != nil:
		return r.refuse(whole, err.Error())
	case m.ChunkCount > maxChunks || m.ChunkCount > 1 && (m.ChunkIndex < 0 || m.ChunkIndex >= m.ChunkCount):
		return r.refuse(whole, fmt.Sprintf("it is chunk %d of %d, and a keyed actor joins up to %d", m.ChunkIndex, m.ChunkCount, maxChunks))
	case m.ChunkCount > 1:
		// A producer uses the same ids on each partition, and again if it restarts under its
		// old name. The key keeps messages apart that a redrive brings to one partition.
		name := fmt.Sprintf("%q %q %d %q", r.partition, m.ChunkedMessage, m.PublishTime, whole.Message.Key)
		whole.Parts = partsOf(name, m.ChunkCount)
		whole.Part = uint32(m.ChunkIndex)
		return []forward.Message{r.address(whole)}
	}
	singles, err := wire.Unpack(data)
	if err != nil {
		return r.refuse(whole, err.Error())
	}
	messages := make([]forward.Message, len(singles))
	for i, single := range singles {
		a := &records.Arrival{Message: messageOf(messageID(id, i), r.input, single)}
		switch size := a.SizeVT(); {
		case size > maxInline && len(singles) == 1:
			whole.Message.Key, a = single.Key, whole
		case size > maxMember:
			return r.refuse(whole, fmt.Sprintf("a message of the batch has %d bytes, and the limit is %d; send it by itself", size, maxMember))
		}
		messages[i] = r.address(a)
	}
	return messages
}

func (r router) refuse(a *records.Arrival, cause string) []forward.Message {
	a.Unreadable = cause
	return []forward.Message{r.address(a)}
}

func (r router) address(a *records.Arrival) forward.Message {
	if key := a.Message.Key; len(key) > maxKey {
		a.Message.Key, a.Unreadable = key[:maxKey], fmt.Sprintf("the key has %d bytes, and the limit is %d", len(key), maxKey)
	}
	m := forward.Message{To: r.shards[Of(a.Message.Key, len(r.shards))]}
	m.Data = records.Encode(a)
	return m
}

func partsOf(name string, count int32) *records.Parts {
	id := idOf(name)
	return &records.Parts{Id: id[:], Count: uint32(count)}
}

// messageID is unique in the cluster, since ledger ids are.
func messageID(id entry.ID, index int) string {
	text := append(strconv.AppendInt(make([]byte, 0, 32), id.Ledger, 10), ':')
	text = append(strconv.AppendInt(text, id.Entry, 10), ':')
	return string(strconv.AppendInt(text, int64(index), 10))
}

func messageOf(id, input string, s wire.Single) *work.Message {
	return &work.Message{
		Id: id, Input: input, Key: s.Key, Payload: s.Payload, Properties: s.Properties,
		PublishTime: s.PublishTime, EventTime: s.EventTime, SchemaVersion: s.SchemaVersion,
	}
}
