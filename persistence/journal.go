package persistence

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/geminga-mq/geminga/internal/names"
)

// maxFrameSize is where a frame is cut, unless a single write is larger.
const maxFrameSize = 8 << 20

// An Inbox runs functions in an actor, in order. It must be comparable.
type Inbox interface{ Post(func()) }

// A Journal gathers one bundle's writes into frames, and keeps one frame in its
// Log at a time. The frames that wait are bounded by the credits of whoever
// asked for the writes. Its methods never wait, and any goroutine may call them.
type Journal struct {
	store  *Store
	log    Log
	bundle names.Bundle
	owner  Inbox

	messages, bytes atomic.Int64

	mu      sync.Mutex
	mark    mark
	marked  bool // the mark is stored, or in a frame
	placed  bool // the same holds for this mark or an earlier one
	writers map[Stream]*Writer
	waiting []*draft
	sending bool
	erased  bool
	closed  bool
}

// A draft is a frame and what is to follow it.
type draft struct {
	builder
	// Each actor's continuations travel as one message.
	continuations map[Inbox][]func()
}

var drafts = sync.Pool{New: func() any { return &draft{continuations: map[Inbox][]func(){}} }}

func (d *draft) follow(inbox Inbox, fn func()) {
	d.continuations[inbox] = append(d.continuations[inbox], fn)
}

// OpenJournal recovers a bundle's journal. It waits for the disk.
//
// A write that fails has an unknown outcome. The journal then takes no more,
// and panics in owner, whose supervisor rebuilds the bundle from what is stored.
func OpenJournal(ctx context.Context, store *Store, log Log, bundle names.Bundle, owner Inbox) (*Journal, error) {
	// An empty frame queues behind whatever the last journal left in the log.
	var b builder
	b.reset()
	landed := make(chan error, 1)
	log.Append(b.seal(), func(err error) { landed <- err })
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-landed:
		if err != nil {
			return nil, fmt.Errorf("open the journal of bundle %d: %w", bundle.Number, err)
		}
	}
	m, stored, err := store.readMark(bundle)
	if err != nil {
		return nil, fmt.Errorf("open the journal of bundle %d: %w", bundle.Number, err)
	}
	return &Journal{
		store: store, log: log, bundle: bundle, owner: owner,
		mark: m, marked: stored, placed: stored, writers: map[Stream]*Writer{},
	}, nil
}

// Traffic returns how many messages have been written, and their bytes.
func (j *Journal) Traffic() (messages, bytes int64) { return j.messages.Load(), j.bytes.Load() }

// Close drops the writes that are not yet in the log, and refuses more.
func (j *Journal) Close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed, j.waiting = true, nil
}

// NextLedger returns a ledger id that is above all of this bundle's so far, and
// that no other bundle uses. It is spent once any later write is durable.
func (j *Journal) NextLedger() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.mark.ledgers++
	j.marked = false
	return int64(j.mark.ledgers<<names.BundleBits) | int64(j.bundle.Number)
}

// EraseTopic removes all that is left of a topic that has no actors.
func (j *Journal) EraseTopic(topic names.Key) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return
	}
	d := j.draftFor(0)
	for s := spaceDue; s < spaceEnd; s++ {
		d.deleteRange(topicKey(s, topic), topicEnd(s, topic))
	}
	j.send()
}

// Erase removes the whole bundle, and then runs done in the journal's owner.
// No writer can write after it.
func (j *Journal) Erase(done func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return
	}
	j.erased = true
	d := j.draftFor(0)
	for s := spaceBundles; s < spaceEnd; s++ {
		d.deleteRange(bundleSpan(s, j.bundle))
	}
	d.follow(j.owner, done)
	j.send()
}

// A Due is when a topic next needs its actors, though no client asks for it.
type Due struct {
	Topic names.Key
	At    time.Time
}

// Dues lists the bundle's topics that have a due time. It waits for the disk.
func (j *Journal) Dues() ([]Due, error) {
	var dues []Due
	lo, hi := bundleSpan(spaceDue, j.bundle)
	err := j.store.scan(lo, hi, func(key, value []byte) error {
		if len(key) != topicKeySize || len(value) != 8 {
			return fmt.Errorf("due time %x is damaged", key)
		}
		dues = append(dues, Due{parseTopicKey(key), time.UnixMilli(int64(binary.BigEndian.Uint64(value)))})
		return nil
	})
	if err != nil || j.store.archive == nil {
		return dues, err
	}
	return j.withLocalTopics(dues)
}

// draftFor returns the frame that a write of about size bytes goes into.
func (j *Journal) draftFor(size int) *draft {
	if n := len(j.waiting); n == 0 || len(j.waiting[n-1].buf)+size > maxFrameSize {
		d := drafts.Get().(*draft)
		d.reset()
		j.waiting = append(j.waiting, d)
	}
	d := j.waiting[len(j.waiting)-1]
	if need := len(d.buf) + size; need > cap(d.buf) {
		// Left to append, a large frame would grow by quarters, and be copied five times over.
		d.buf = slices.Grow(d.buf, max(need, min(2*need, maxFrameSize))-len(d.buf))
	}
	// Replay alone leaves no trace of a bundle, but even an empty write spends ledger ids.
	if !j.marked && !j.erased && (size > 0 || j.mark.ledgers > 0) {
		if !j.placed {
			// A node that is recovered amid a split has the children's marks, whose counts would fall behind.
			d.deleteRange(bundleSpan(spaceBundles, j.bundle))
		}
		d.set(markKey(j.bundle), j.mark.encode())
		j.marked, j.placed = true, true
	}
	return d
}

// send hands the next frame to the log, unless one is there.
func (j *Journal) send() {
	if j.sending || len(j.waiting) == 0 {
		return
	}
	d := j.waiting[0]
	j.waiting[0] = nil
	j.waiting, j.sending = j.waiting[1:], true
	frame := d.seal()
	j.log.Append(frame, j.store.timed(frame, func(err error) { j.landed(d, err) }))
}

func (j *Journal) landed(d *draft, err error) {
	if err != nil {
		j.Close()
		j.owner.Post(func() { panic(fmt.Errorf("a write to bundle %d failed: %w", j.bundle.Number, err)) })
		return
	}
	// These are posted before the next frame leaves, or its own could overtake them.
	for inbox, fns := range d.continuations {
		inbox.Post(func() {
			for _, fn := range fns {
				fn()
			}
		})
	}
	clear(d.continuations)
	drafts.Put(d)

	j.mu.Lock()
	defer j.mu.Unlock()
	j.sending = false
	j.send()
}
