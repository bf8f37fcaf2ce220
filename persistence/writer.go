package persistence

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
)

const (
	// A snapshot is due when the events since the last one outweigh it, and
	// minTail. So replay is bounded, and snapshots cost no more than events do.
	minTail     = 64 << 10
	eventWeight = 64 // what an event weighs besides its bytes

	maxSnapshotPart = 1 << 20
	// More events than this go by a range deletion, which slows every read
	// until the next flush.
	maxPointDeletes = 2 * minTail / eventWeight
)

// A Writer is one actor's right to write a stream. Call Replay first, and the
// rest from that actor.
type Writer struct {
	journal *Journal
	stream  Stream
	inbox   Inbox

	head head
	next uint64 // the next event's sequence
	tail int    // the weight of the events since the snapshot
	size int    // of the snapshot
	// strays is set if a crash has left parts of a snapshot that no head names.
	strays bool
}

// A head points at a stream's snapshot, which follows it if it has no parts.
type head struct {
	seq   uint64 // the first event that the snapshot does not cover
	parts uint32
}

const headSize = 8 + 4

// Open returns the writer of a stream. Its earlier writers can write no more.
func (j *Journal) Open(stream Stream) *Writer {
	j.mu.Lock()
	defer j.mu.Unlock()
	w := &Writer{journal: j, stream: stream}
	j.writers[stream] = w
	return w
}

// Close makes the journal refuse w's further writes. Any goroutine may call it.
func (w *Writer) Close() {
	j := w.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.writers[w.stream] == w {
		delete(j.writers, w.stream)
	}
}

// History is what a stream holds: its snapshot, if any, and the events since.
type History struct {
	Snapshot []byte
	Events   [][]byte
}

// Replay reads the stream, after all earlier writes to it have landed. It waits
// for the disk. From then on the continuations of w's writes run in inbox.
func (w *Writer) Replay(ctx context.Context, inbox Inbox) (History, error) {
	landed := make(signal)
	w.inbox = landed
	w.submit(0, func(*builder) {}, func() {})
	select {
	case <-ctx.Done():
		return History{}, ctx.Err()
	case <-landed:
	}
	w.inbox = inbox
	history, err := w.read()
	if err != nil {
		return History{}, fmt.Errorf("replay stream %d of topic %d: %w", w.stream.ID, w.stream.Topic.Incarnation, err)
	}
	return history, nil
}

// A signal is an Inbox that closes at its first message.
type signal chan struct{}

func (s signal) Post(func()) { close(s) }

func (w *Writer) read() (History, error) {
	snapshot, err := w.readSnapshot()
	if err != nil {
		return History{}, err
	}
	history := History{Snapshot: snapshot}
	w.next, w.size = w.head.seq, len(snapshot)
	// Parts sort before events, so one scan finds the strays too.
	err = w.journal.store.scan(w.stream.partsKey(w.next+1), w.stream.end(), func(k, value []byte) error {
		if bytes.Compare(k, w.stream.eventKey(0)) < 0 {
			w.strays = true
			return nil
		}
		if !bytes.Equal(k, w.stream.eventKey(w.next)) {
			return fmt.Errorf("event %d is missing", w.next)
		}
		history.Events = append(history.Events, bytes.Clone(value))
		w.next++
		w.tail += eventWeight + len(value)
		return nil
	})
	return history, err
}

func (w *Writer) readSnapshot() ([]byte, error) {
	store := w.journal.store
	value, err := store.get(w.stream.headKey())
	if err != nil || value == nil {
		return nil, err
	}
	if len(value) < headSize {
		return nil, fmt.Errorf("the snapshot's head has only %d bytes", len(value))
	}
	w.head = head{seq: binary.BigEndian.Uint64(value), parts: binary.BigEndian.Uint32(value[8:])}
	snapshot := value[headSize:]
	for i := range w.head.parts {
		part, err := store.get(w.stream.partsKey(w.head.seq).uint32(i))
		if err != nil {
			return nil, err
		}
		if part == nil {
			return nil, fmt.Errorf("part %d of the snapshot is missing", i)
		}
		snapshot = append(snapshot, part...)
	}
	return snapshot, nil
}

// Commit makes a write durable, and then runs then in the writer's actor. An
// empty write only waits its turn, for a reply that must follow earlier writes.
func (w *Writer) Commit(write Write, then func()) {
	seq := w.next
	if write.Event != nil {
		w.next++
		w.tail += eventWeight + len(write.Event)
	}
	var messages, size int64
	for i := range write.Entries {
		messages, size = messages+int64(write.Entries[i].Messages), size+int64(len(write.Entries[i].Data))
	}
	w.journal.messages.Add(messages)
	w.journal.bytes.Add(size)
	w.submit(write.size(), func(b *builder) { write.encode(b, w.stream, seq) }, then)
}

// Record is Commit and Compact for an event of any size. One that is larger than a
// frame, which a cluster's log might never take, is stored as a snapshot instead.
func (w *Writer) Record(event []byte, snapshot func() []byte, then func()) {
	if len(event) <= maxFrameSize {
		w.Commit(Write{Event: event}, then)
		w.Compact(snapshot)
		return
	}
	// The event's sequence is spent, or the new parts could overwrite the last snapshot's.
	w.next++
	w.replace(snapshot(), then)
}

// Compact replaces the stream's events with a snapshot, if one is due. The
// snapshot must cover exactly the events committed so far, durable or not.
func (w *Writer) Compact(snapshot func() []byte) {
	if w.tail >= max(minTail, w.size) {
		w.replace(snapshot(), nil)
	}
}

// replace stores a snapshot in place of all events, and then runs then.
func (w *Writer) replace(data []byte, then func()) {
	old := w.head
	w.head, w.tail, w.size = head{seq: w.next}, 0, len(data)
	if w.strays {
		w.strays = false
		w.submit(opOverhead+2*maxKeySize, func(b *builder) {
			b.deleteRange(w.stream.partsKey(old.seq+1), w.stream.eventKey(0))
		}, nil)
	}
	if len(data) > maxSnapshotPart {
		// A crash among these leaves the old head, and parts that nothing names.
		for part := range slices.Chunk(data, maxSnapshotPart) {
			k := w.stream.partsKey(w.head.seq).uint32(w.head.parts)
			w.submit(len(part), func(b *builder) { b.set(k, part) }, nil)
			w.head.parts++
		}
		data = nil
	}
	deletes := w.head.seq - old.seq
	w.submit(len(data)+int(min(deletes, maxPointDeletes))*(opOverhead+maxKeySize), func(b *builder) {
		b.set(w.stream.headKey(), append(key(nil).uint64(w.head.seq).uint32(w.head.parts), data...))
		if old.parts > 0 || w.head.parts > 0 {
			b.deleteRange(w.stream.partsKey(0), w.stream.partsKey(w.head.seq))
		}
		if deletes > maxPointDeletes {
			b.deleteRange(w.stream.eventKey(old.seq), w.stream.eventKey(w.head.seq))
			return
		}
		for seq := old.seq; seq < w.head.seq; seq++ {
			b.delete(w.stream.eventKey(seq))
		}
	}, then)
}

// submit puts one atomic write into the next frame, unless w has been replaced.
func (w *Writer) submit(size int, encode func(*builder), then func()) {
	j := w.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed || j.erased || j.writers[w.stream] != w {
		return
	}
	d := j.draftFor(size)
	// If encode panics, the frame must not keep half a write.
	b := d.builder
	encode(&b)
	d.builder = b
	if then != nil {
		d.follow(w.inbox, then)
	}
	j.send()
}
