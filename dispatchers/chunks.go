package dispatchers

import (
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/geminga-mq/geminga/internal/entry"
)

const (
	// chunkPatience is how much later than an unfinished message another must have been
	// published for the first to count as given up. Clients wait a minute for the rest.
	chunkPatience = 5 * time.Minute
	// maxChunkings is the most unacked messages in chunks that are followed. Later ones are not.
	maxChunkings = 10_000
)

// chunkings are the messages in chunks that an Exclusive or Failover subscription has sent.
//
// Other producers' entries fall between a message's chunks, and a consumer gets it only
// with the last. A cumulative ack of one of those entries must leave the earlier chunks,
// or the next consumer could never put the message together.
type chunkings struct {
	list []*chunking // by their first chunks
	open map[uint64]*chunking
	end  entry.Position // after the furthest entry noted
	// latest is the publish time of that entry.
	latest int64
}

type chunking struct {
	message   uint64
	chunks    []entry.Position
	published int64
	finished  bool
}

func (s *chunking) last() entry.Position { return s.chunks[len(s.chunks)-1] }

// note follows the sending of e. All before floor is acked.
func (s *chunkings) note(e *entry.Entry, floor entry.Position) {
	if e.Position < s.end {
		return
	}
	s.end, s.latest = e.Position+1, e.PublishTime
	for len(s.list) > 0 && s.list[0].last() < floor {
		if old := s.list[0]; s.open[old.message] == old {
			delete(s.open, old.message)
		}
		s.list = s.list[1:]
	}
	if e.Chunk.Count < 2 {
		return
	}
	m := s.open[e.Chunk.Message]
	if m == nil {
		// A late repeat of a middle chunk begins nothing.
		if e.Chunk.Index > 0 || len(s.list) >= maxChunkings {
			return
		}
		if s.open == nil {
			s.open = map[uint64]*chunking{}
		}
		m = &chunking{message: e.Chunk.Message}
		s.list, s.open[m.message] = append(s.list, m), m
	}
	m.chunks, m.published = append(m.chunks, e.Position), e.PublishTime
	if m.finished = !e.Chunk.More(); m.finished {
		delete(s.open, m.message)
	}
}

// reachingPast returns the chunks up to p of the messages that end after it, or nil.
func (s *chunkings) reachingPast(p entry.Position) (spared *roaring64.Bitmap) {
	if p >= s.end {
		// An earlier dispatcher has sent it, and any message may have ended in between.
		return nil
	}
	for _, m := range s.list {
		if m.chunks[0] > p {
			break
		}
		if m.last() <= p && (m.finished || s.latest-m.published > chunkPatience.Milliseconds()) {
			continue
		}
		if spared == nil {
			spared = roaring64.New()
		}
		n, _ := slices.BinarySearch(m.chunks, p+1)
		for _, chunk := range m.chunks[:n] {
			spared.Add(uint64(chunk))
		}
	}
	return spared
}
