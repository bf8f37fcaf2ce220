package topics

import (
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/persistence"
)

// A disk is a fake journal: what outlives a crash of one topic and its cursors.
type disk struct {
	history persistence.History
	entries []entry.Entry // from position 0, trimmed or not
	first   entry.Position
	floors  map[uint64]entry.Position // of the cursors that have written
	due     time.Time
	ledgers int64 // how many ledger ids were given out
}

// A commit is a write on its way to the disk.
type commit struct {
	*write
	stored   persistence.Write
	snapshot []byte // the live state when it was sealed
	ledgers  int64
}

func (d *disk) store(c commit) {
	if c.stored.Event != nil {
		d.history.Events = append(slices.Clip(d.history.Events), c.stored.Event)
	}
	d.entries = append(d.entries, c.stored.Entries...)
	d.first, d.ledgers = max(d.first, c.stored.TrimBefore), c.ledgers
	for _, id := range c.stored.EraseStreams {
		delete(d.floors, id)
	}
	if c.stored.Due != nil {
		d.due = *c.stored.Due
	}
}

func (d *disk) floor(id uint64, start entry.Position) entry.Position {
	if floor, ok := d.floors[id]; ok {
		return floor
	}
	return start
}
