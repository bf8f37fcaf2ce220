package shards

import (
	"cmp"
	"context"
	"fmt"

	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/work"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	// A load stops after this many bytes. So does a page of a list, or at maxListed keys.
	maxReadBytes = 1 << 20
	maxListed    = 1000
)

// A table is a shard's rows: a persistence.Reader. The functions of this file
// wait for it, so the actor runs them apart.
type table interface {
	Row(key []byte) ([]byte, error)
	Lookup(keys [][]byte, visit func(value []byte) bool) error
	Rows(ctx context.Context, from, end []byte, visit func(persistence.Row) bool) error
}

func parseRecord(value []byte) (*records.KeyRecord, error) {
	r := new(records.KeyRecord)
	if err := r.UnmarshalVT(value); err != nil {
		return nil, fmt.Errorf("read a key's record: %w", err)
	}
	return r, nil
}

func (e load) perform(t table) ([]found, error) {
	var (
		founds = make([]found, 0, len(e.wanted))
		size   int
		failed error
	)
	add := func(row []byte) (more bool) {
		var f found
		if first := e.wanted[len(founds)].first; first.GetParts() != nil {
			f, failed = joinParts(t, first)
		}
		if failed == nil {
			f.record, failed = parseRecord(row)
		}
		founds, size = append(founds, f), size+len(row)+f.joined.SizeVT()
		return failed == nil && size < maxReadBytes
	}
	// addKnown goes on to the next key that must be read.
	addKnown := func() (more bool) {
		for len(founds) < len(e.wanted) && e.wanted[len(founds)].known {
			if !add(e.wanted[len(founds)].row) {
				return false
			}
		}
		return len(founds) < len(e.wanted)
	}
	if !addKnown() {
		return founds, failed
	}
	var keys [][]byte
	for _, w := range e.wanted {
		if !w.known {
			keys = append(keys, keyRow(w.id))
		}
	}
	err := t.Lookup(keys, func(row []byte) bool { return add(row) && addKnown() })
	return founds, cmp.Or(err, failed)
}

func joinParts(t table, q *records.Queued) (found, error) {
	var (
		parts [][]byte
		size  int
	)
	for i := range q.Parts.Count {
		part, err := t.Row(partRow(q.Parts, i))
		if err != nil || part == nil {
			return found{}, err
		}
		if size += len(part); size > wire.MaxDecompressed {
			return found{unreadable: fmt.Sprintf("the message has over %d bytes, the most that a keyed actor takes", wire.MaxDecompressed)}, nil
		}
		parts = append(parts, part)
	}
	singles, err := wire.Unpack(parts...)
	switch {
	case err != nil:
		return found{unreadable: err.Error()}, nil
	case len(singles) > 1 || q.Unreadable != "":
		return found{unreadable: cmp.Or(q.Unreadable, "the chunks hold a batch")}, nil
	}
	joined := messageOf(q.Message.Id, q.Message.Input, singles[0])
	joined.Key = q.Message.Key
	return found{joined: joined}, nil
}

// A wakePage is what a scan has read.
type wakePage struct {
	due  []wake
	next wake
}

func (e scan) perform(ctx context.Context, t table) (wakePage, error) {
	page := wakePage{next: never}
	err := t.Rows(ctx, e.from.row(), []byte{tableWakes + 1}, func(row persistence.Row) bool {
		w := parseWake(row.Key)
		if w.at > e.now || len(page.due) == e.limit {
			page.next = w
			return false
		}
		page.due = append(page.due, w)
		return true
	})
	return page, err
}

func (m Read) perform(t table) (work.Key, error) {
	value, err := t.Row(keyRow(idOf(m.Key)))
	if err != nil {
		return work.Key{}, err
	}
	r, err := parseRecord(value)
	if err != nil {
		return work.Key{}, err
	}
	r.Key = m.Key
	return describeKey(r), nil
}

func (m List) perform(ctx context.Context, t table) (Listed, error) {
	var (
		page    Listed
		size    int
		damaged error
	)
	err := t.Rows(ctx, append([]byte{tableKeys}, m.From...), []byte{tableKeys + 1}, func(row persistence.Row) bool {
		if size >= maxReadBytes || len(page.Keys) == maxListed {
			page.Next = append(page.Next, row.Key[1:]...)
			return false
		}
		var r *records.KeyRecord
		if r, damaged = parseRecord(row.Value); damaged == nil {
			page.Keys, size = append(page.Keys, describeKey(r)), size+len(row.Value)
		}
		return damaged == nil
	})
	return page, cmp.Or(err, damaged)
}

func describeKey(r *records.KeyRecord) work.Key {
	k := work.Key{
		Key: r.Key, HasState: r.State != nil, State: r.State.GetData(), Version: r.State.GetVersion(),
		Failures: r.Hold.GetFailures(), Cause: r.Hold.GetCause(),
	}
	for _, t := range r.Timers {
		k.Timers = append(k.Timers, work.KeyTimer{Name: t.Name, Due: t.Due})
	}
	return k
}
