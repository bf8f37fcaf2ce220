package persistence

import (
	"time"

	"github.com/geminga-mq/geminga/internal/entry"
)

// A Write is one actor's atomic change. All but Event concern the stream's
// topic, and take effect in the order of the fields.
type Write struct {
	// Event, if not nil, is appended to the stream.
	Event []byte
	// Entries, of consecutive positions, are stored, and the delayed ones indexed.
	Entries []entry.Entry
	// TrimBefore drops the entries before it, except any that share a block
	// with a later one.
	TrimBefore entry.Position
	// TrimDelaysBefore drops the index rows that are due before it.
	TrimDelaysBefore int64
	// EraseStreams drops other streams. Close their writers first.
	EraseStreams []uint64
	// EraseRows, if not nil, drops the rows whose keys begin with it.
	EraseRows []byte
	// Rows are set or deleted, in order.
	Rows []Row
	// Archive, if not nil, changes the index of segments.
	Archive *ArchiveWrite
	// Due, if not nil, sets the topic's due time, or clears it if zero.
	Due *time.Time
}

// size is an upper estimate of the write's share of a frame.
func (w Write) size() int {
	const op = opOverhead + 2*maxKeySize
	size := len(w.EraseStreams)*op + rowsSize(w.Rows) + w.Archive.size()
	if w.Event != nil || w.Due != nil {
		size += len(w.Event) + 4*op
	}
	if w.EraseRows != nil {
		size += op + 2*len(w.EraseRows)
	}
	if w.TrimBefore > 0 || w.TrimDelaysBefore > 0 {
		size += 2 * op
	}
	for i := range w.Entries {
		size += len(w.Entries[i].Data) + maxEntryOverhead + op
	}
	return size
}

func (w Write) encode(b *builder, stream Stream, seq uint64) {
	topic := stream.Topic
	if w.Event != nil {
		b.set(stream.eventKey(seq), w.Event)
	}
	for rest := w.Entries; len(rest) > 0; {
		var block []entry.Entry
		block, rest = cutBlock(rest)
		b.opWith(opSet, blockKey(topic, block[len(block)-1].Position), func(buf []byte) []byte { return appendBlock(buf, block) })
	}
	for i := range w.Entries {
		// A time before 1970 is long due, and its row would sort after all others.
		if e := &w.Entries[i]; e.DeliverAt > 0 {
			b.set(delayKey(topic, Delay{e.DeliverAt, e.Position}), nil)
		}
	}
	if w.TrimBefore > 0 {
		b.deleteRange(blockKey(topic, 0), blockKey(topic, w.TrimBefore))
	}
	if w.TrimDelaysBefore > 0 {
		b.deleteRange(delayKey(topic, Delay{}), delayKey(topic, Delay{Due: w.TrimDelaysBefore}))
	}
	for _, id := range w.EraseStreams {
		erased := Stream{Topic: topic, ID: id}
		b.deleteRange(erased.key(), erased.end())
	}
	if w.EraseRows != nil {
		b.deleteRange(rowKey(topic, w.EraseRows), rowKey(topic, w.EraseRows).end())
	}
	encodeRows(b, topic, w.Rows)
	w.Archive.encode(b, topic)
	switch {
	case w.Due == nil:
	case w.Due.IsZero():
		b.delete(topicKey(spaceDue, topic))
	default:
		b.set(topicKey(spaceDue, topic), key(nil).uint64(uint64(w.Due.UnixMilli())))
	}
}
