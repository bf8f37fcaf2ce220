package dispatchers

import (
	"context"
	"math/bits"
	"slices"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cursors"
	"github.com/geminga-mq/geminga/internal/entry"
)

// maxChunked is how many messages can be on their way to the dead-letter topic
// chunk by chunk. The oldest is forgotten, since its producer has given it up.
const maxChunked = 1024

// A DeadLetter is an entry, or some messages of it, that a subscription gives up on.
type DeadLetter struct {
	Subscription Subscription
	// Number grows within the subscription, and a repeat has the same.
	Number uint64
	ID     entry.ID
	cursors.Verdict
	Data []byte
}

// Bury stores a dead letter once, however often it is given. It fails only when ctx ends.
type Bury func(ctx context.Context, letter DeadLetter) error

// condemned says that a verdict is durable. The dispatcher sends it to itself.
type condemned struct{ number uint64 }

func (d *core) judging() bool { return d.MaxRedeliveries > 0 && d.sub.Durable }

// condemn reports whether the entry has been redelivered too often. If so,
// nothing is delivered until it is buried, which keeps the order of the rest.
func (d *core) condemn(e *entry.Entry) bool {
	if e.Chunk.Index == 0 && e.Chunk.More() {
		d.forgetChunked(e.Chunk.Message)
	}
	if _, pending := d.progress.Holder(e.Position); pending {
		return false // Its transaction may yet commit.
	}
	docket := d.progress.Docket()
	// A message's first chunk decides for all, so that it is never torn in two.
	follows := e.Chunk.Index > 0 && slices.Contains(docket.Chunked, e.Chunk.Message)
	if !follows && (!d.judging() || e.Chunk.Index > 0 || d.progress.Redeliveries(e.Position) <= d.MaxRedeliveries) {
		return false
	}
	next := *docket
	next.Verdicts++
	next.Verdict = &cursors.Verdict{Position: e.Position, Messages: d.progress.Left(e.Position), Redeliveries: d.progress.Redeliveries(e.Position)}
	if _, suspect := slices.BinarySearch(docket.Suspects, e.Position); suspect {
		// The culprit is found. In a batch whose messages are acked one by one, it is the first left.
		next.Suspects, next.Verdict.Messages = nil, first(next.Verdict.Messages)
	}
	if e.Chunk.Count > 0 {
		next.Chunked = slices.DeleteFunc(slices.Clone(next.Chunked), func(m uint64) bool { return m == e.Chunk.Message })
		if e.Chunk.More() {
			next.Chunked = append(next.Chunked[max(len(next.Chunked)+1-maxChunked, 0):], e.Chunk.Message)
		}
	}
	d.progress.SetDocket(next)
	d.unsorted.add(e.Position)
	d.pursueVerdict()
	return true
}

// forgetChunked precedes a first chunk. A producer that restarts uses its ids again,
// and a verdict on what it left unfinished must not take the rest of a new message.
func (d *core) forgetChunked(message uint64) {
	docket := *d.progress.Docket()
	if i := slices.Index(docket.Chunked, message); i >= 0 {
		docket.Chunked = slices.Delete(slices.Clone(docket.Chunked), i, i+1)
		d.progress.SetDocket(docket)
	}
}

func first(set entry.AckSet) entry.AckSet {
	for i, word := range set {
		if word != 0 {
			return append(make(entry.AckSet, i), 1<<bits.TrailingZeros64(word))
		}
	}
	return nil
}

func (d *core) pursueVerdict() {
	if docket := d.progress.Docket(); docket.Verdict != nil {
		d.outbox.confirm(kit.Letter{To: d.self, Message: condemned{docket.Verdicts}})
	}
}

// deadLetter returns that of a verdict, but for its ID and Data, unless a seek has quashed it.
func (d *core) deadLetter(number uint64) (DeadLetter, bool) {
	docket := d.progress.Docket()
	if docket.Verdict == nil || docket.Verdicts != number {
		return DeadLetter{}, false
	}
	return DeadLetter{Subscription: d.sub, Number: number, Verdict: *docket.Verdict}, true
}

// buried acks what the dead-letter topic has stored.
func (d *core) buried(number uint64) {
	letter, ok := d.deadLetter(number)
	if !ok {
		return
	}
	var left entry.AckSet
	for i, word := range d.progress.Left(letter.Position) {
		if i < len(letter.Messages) {
			word &^= letter.Messages[i]
		}
		left = append(left, word)
	}
	if letter.Messages == nil {
		left = nil
	}
	d.ack(letter.Position, left)
	d.progress.Acquit(letter.Position)
	docket := *d.progress.Docket()
	docket.Verdict = nil
	d.progress.SetDocket(docket)
}
