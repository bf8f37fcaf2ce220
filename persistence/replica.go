package persistence

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// A Chain is a bundle's replicated log: records numbered from 1 with no gaps.
type Chain interface {
	// Append stores data durably, but only as the record after the given one.
	// After any error but ErrRefused it may yet be stored.
	Append(ctx context.Context, after uint64, data []byte) error
	// Get returns a record. It may be behind, so ErrNoRecord proves nothing.
	Get(ctx context.Context, sequence uint64) ([]byte, error)
	// First returns the sequence of the oldest record that is not trimmed.
	First(ctx context.Context) (uint64, error)
}

// The errors of a Chain, and of Replica.Write.
var (
	ErrRefused   = errors.New("the log has moved on")
	ErrNoRecord  = errors.New("no such record")
	ErrOvertaken = errors.New("another node has written to the log")
)

const (
	firstResend = 5 * time.Millisecond
	maxResend   = 100 * time.Millisecond
)

// A Replica is this node's copy of one bundle, and its hold on the bundle's log.
// One goroutine uses it, and its methods wait.
//
// A record and the mark after it go into the store in one batch, so the store
// always holds a prefix of the log. That batch is durable after Store.Flush;
// until then the log stands in for it.
type Replica struct {
	store *Store
	chain Chain
	mark  Mark
}

// Replica returns the replica of a mark that the store holds.
func (s *Store) Replica(m Mark, chain Chain) *Replica {
	return &Replica{store: s, chain: chain, mark: m}
}

// Mark returns how far the copy has got.
func (r *Replica) Mark() Mark { return r.mark }

// Offer applies a record of the log if it is the next one.
func (r *Replica) Offer(sequence uint64, data []byte) error {
	if sequence != r.mark.Sequence+1 || r.mark.Children != nil {
		return nil
	}
	return r.apply(data)
}

// Next fetches and applies the next record, and reports whether there was one.
// With expected, it finds out whether a missing one has been trimmed.
func (r *Replica) Next(ctx context.Context, expected bool) (bool, error) {
	if r.mark.Children != nil {
		return false, nil
	}
	next := r.mark.Sequence + 1
	data, err := r.chain.Get(ctx, next)
	switch {
	case err == nil:
		return true, r.apply(data)
	case !errors.Is(err, ErrNoRecord):
		return false, err
	case !expected:
		return false, nil
	}
	first, err := r.chain.First(ctx)
	if err == nil && first > next {
		err = fmt.Errorf("%w: it needs record %d, and the log begins at %d", ErrBroken, next, first)
	}
	return false, err
}

// Write appends a record to the log and applies it. If another node's record
// has taken its place, that one is applied, and the error is ErrOvertaken. If
// ctx ends first, the outcome is unknown.
//
// Only one record may be in flight. Behind a first that is refused, a second
// would expect just the sequence that a rival's claim has taken, and be accepted.
func (r *Replica) Write(ctx context.Context, record Record) error {
	if r.mark.Children != nil {
		return ErrOvertaken
	}
	id := rand.Uint64() | 1
	data := record.encode(id, r.mark.last)
	for pause := firstResend; ; pause = min(2*pause, maxResend) {
		failure := r.chain.Append(ctx, r.mark.Sequence, data)
		if failure == nil {
			return r.apply(data)
		}
		// An earlier attempt of this very record may be what took the place.
		switch found, err := r.Next(ctx, errors.Is(failure, ErrRefused)); {
		case errors.Is(err, ErrBroken), found && err != nil:
			return err
		case found && r.mark.last == id:
			return nil
		case found:
			return ErrOvertaken
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the log does not answer: %w", failure)
		case <-time.After(pause):
		}
	}
}

func (r *Replica) apply(data []byte) error {
	header, frame, err := decodeRecord(data)
	if err != nil {
		return err
	}
	next, err := r.mark.after(header)
	if err != nil {
		return err
	}
	batch := r.store.db.NewBatchWithSize(len(data)+1<<10, pebble.WithMaxRetainedSizeBytes(2*maxFrameSize))
	defer batch.Close()
	if len(frame) > 0 {
		if err := r.store.stage(batch, frame); err != nil {
			return fmt.Errorf("%w: record %d: %w", ErrBroken, next.Sequence, err)
		}
	}
	durability := pebble.NoSync
	if next.Children == nil {
		err = batch.Set(copyKey(next.Bundle), next.encode(), nil)
	} else {
		// The children's copies are announced as soon as they exist.
		err, durability = r.store.stageSplit(batch, next), pebble.Sync
	}
	if err == nil {
		err = batch.Commit(durability)
	}
	if err == nil {
		r.mark = next
	}
	return err
}

// stageSplit swaps a sealed bundle's marks for its children's. No data moves.
func (s *Store) stageSplit(batch *pebble.Batch, sealed Mark) error {
	parent, _, err := s.readMark(sealed.Bundle)
	err = errors.Join(err, batch.Delete(copyKey(sealed.Bundle), nil))
	for _, child := range sealed.Children {
		err = errors.Join(err,
			batch.Set(copyKey(child), sealed.child(child).encode(), nil),
			batch.Set(markKey(child), mark{bundle: child, ledgers: parent.ledgers}.encode(), nil))
	}
	return err
}
