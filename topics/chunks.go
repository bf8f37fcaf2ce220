package topics

import (
	"slices"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
)

// maxUnfinished is how many messages in chunks a topic follows at once. Past it,
// the one that has waited longest for a chunk is forgotten.
const maxUnfinished = 1024

// unfinished are the messages that lack their last chunk, and how many chunks each has.
//
// A client repeats the chunks that had no receipt. The C++ client drops a message with
// a chunk twice in it, so those are never stored again, even without deduplication.
type unfinished struct {
	messages []uint64
	chunks   []int32
}

// chunkedMessage names the message that s is a chunk of. The time is part of that,
// since a producer that restarts uses its ids again. It returns 0 for other sends,
// and for a transaction's, whose earlier chunks may have been aborted.
func (s *Send) chunkedMessage() uint64 {
	if s.Chunk.Count == 0 || s.Txn != nil {
		return 0
	}
	return s.Chunk.Message ^ uint64(s.PublishTime)<<16
}

func (u *unfinished) stored(message uint64) int32 {
	if i := slices.Index(u.messages, message); i >= 0 {
		return u.chunks[i]
	}
	return 0
}

// repeats spares an import, which copies acks entry by entry, and so needs each that its source has.
func (u *unfinished) repeats(p *producer, s *Send) bool {
	message := s.chunkedMessage()
	return message != 0 && p.Client.Name != names.Importer && s.Chunk.Index >= 0 && s.Chunk.Index < u.stored(message)
}

func (u *unfinished) apply(run *records.Appended) {
	if run.Chunked == 0 {
		return
	}
	if i := slices.Index(u.messages, run.Chunked); i >= 0 {
		u.forget(i)
	}
	if run.Chunks > 0 {
		u.messages, u.chunks = append(u.messages, run.Chunked), append(u.chunks, run.Chunks)
	}
	if len(u.messages) > maxUnfinished {
		u.forget(0)
	}
}

func (u *unfinished) forget(i int) {
	u.messages, u.chunks = slices.Delete(u.messages, i, i+1), slices.Delete(u.chunks, i, i+1)
}

// followChunk follows the add of s, and returns the run to go on with.
func (t *core) followChunk(s *Send, run *records.Appended) *records.Appended {
	message := s.chunkedMessage()
	if message == 0 || s.Chunk.Index != t.unfinished.stored(message) {
		return run
	}
	if run.Chunked = message; s.Chunk.More() {
		run.Chunks = s.Chunk.Index + 1
	}
	t.appended(run)
	return new(records.Appended)
}
