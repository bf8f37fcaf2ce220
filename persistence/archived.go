package persistence

import (
	"context"
	"errors"
	"fmt"

	"github.com/geminga-mq/geminga/internal/entry"
)

// readAhead is how many segments after the one that it reads a reader names to the Archive.
const readAhead = 3

// ErrArchive is in the error of a read that the archive has failed. Trying again may help.
var ErrArchive = errors.New("the archive")

// An Archive has the objects of segments.
type Archive interface {
	// Fetch returns a segment's verified object, which must not be changed. The
	// caller may want those of ahead next.
	Fetch(ctx context.Context, s Segment, ahead []Segment) ([]byte, error)
}

// UseArchive must be called before the first read, if at all.
func (s *Store) UseArchive(a Archive) { s.archive = a }

// runs visits each stored entry from from up to end once and in order, wherever it
// is. A run comes with the block that it is a part of, and that block's size.
//
// It looks at the disk first. A segment's row is written no later than its local
// copy goes, so what is in neither place, in that order, has been trimmed.
func (r *Reader) runs(ctx context.Context, from, end entry.Position, visitRun func(run, block []entry.Entry, size int) (more bool)) error {
	// A block that spans a ledger's end outlives that ledger's eviction. So the disk
	// can begin with entries that a segment has just given.
	visit := func(block []entry.Entry, size int) bool { return visitRun(clip(block, from, end), block, size) }
	for started := false; from < end; started = true {
		var (
			segments []Segment
			lookErr  error
			looked   bool
		)
		// local reports whether what comes next is on the disk, where it begins at first.
		local := func(first entry.Position) bool {
			if looked = true; first > from {
				segments, lookErr = r.segments(from, first, end)
			}
			if started && lookErr == nil && first > from && (len(segments) == 0 || segments[0].First > from) {
				lookErr = fmt.Errorf("%w lacks entry %d of topic %d, which may just have been trimmed", ErrArchive, from, r.topic.Incarnation)
			}
			return len(segments) == 0 && lookErr == nil
		}
		err := r.localBlocks(ctx, from, end, func(block []entry.Entry, size int) bool {
			return (looked || local(block[0].Position)) && visit(block, size)
		})
		if err == nil && !looked {
			local(end)
		}
		if err = errors.Join(err, lookErr); err != nil || len(segments) == 0 {
			return err
		}
		if more, err := r.archived(ctx, segments, from, end, visit); err != nil || !more {
			return err
		}
		from = segments[0].Last + 1
	}
	return nil
}

// segments returns the first few that hold positions from from up to end, unless
// none begins before the entries on the disk do.
func (r *Reader) segments(from, local, end entry.Position) (found []Segment, err error) {
	err = r.store.scan(segmentKey(r.topic, from), segmentKey(r.topic, horizonRow), func(k, value []byte) error {
		return visitSegment(k, value, func(s Segment) error {
			if s.First >= min(local, end) || len(found) > readAhead {
				return errEnough
			}
			found = append(found, s)
			return nil
		})
	})
	return found, err
}

// archived visits the blocks of the first of segments.
func (r *Reader) archived(ctx context.Context, segments []Segment, from, end entry.Position, visit func([]entry.Entry, int) bool) (more bool, err error) {
	s := segments[0]
	if r.store.archive == nil {
		return false, fmt.Errorf("%w holds entry %d of topic %d, and archive.kind is none on this node; set it as on the others",
			ErrArchive, from, r.topic.Incarnation)
	}
	object, err := r.store.archive.Fetch(ctx, s, segments[1:])
	if err == nil {
		more, err = s.unpack(object, from, end, visit)
	}
	if err != nil {
		return false, fmt.Errorf("%w: %w", ErrArchive, err)
	}
	return more, nil
}
