package cursors

import (
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/txn"
)

// A PendingAck is an ack that takes effect if its transaction commits.
type PendingAck struct {
	Txn      txn.ID
	Position entry.Position
	// Left is what it leaves of a batch.
	Left       entry.AckSet
	Cumulative bool
}

// pendingAcks stay until their transaction ends, whatever is acked meanwhile. The
// zero value holds none.
//
// Invariant: byTxn and byEntry list the same individual acks, one for each pair
// of a transaction and an entry. No slice of byEntry is changed in place.
type pendingAcks struct {
	byEntry    map[entry.Position][]PendingAck
	byTxn      map[txn.ID][]entry.Position
	cumulative *PendingAck
}

func (s pendingAcks) clone() pendingAcks {
	s.byEntry, s.byTxn = maps.Clone(s.byEntry), maps.Clone(s.byTxn)
	for id, positions := range s.byTxn {
		s.byTxn[id] = slices.Clip(positions)
	}
	return s
}

// put can be repeated.
func (s *pendingAcks) put(ack PendingAck) {
	if ack.Cumulative {
		if old := s.cumulative; old != nil && old.Txn == ack.Txn && old.Position == ack.Position {
			ack.Left = ack.Left.And(old.Left)
		}
		s.cumulative = &ack
		return
	}
	if s.byEntry == nil {
		s.byEntry, s.byTxn = map[entry.Position][]PendingAck{}, map[txn.ID][]entry.Position{}
	}
	acks := slices.Clone(s.byEntry[ack.Position])
	if i := slices.IndexFunc(acks, ack.sameTxn); i >= 0 {
		acks[i].Left = ack.Left.And(acks[i].Left)
	} else {
		acks, s.byTxn[ack.Txn] = append(acks, ack), append(s.byTxn[ack.Txn], ack.Position)
	}
	s.byEntry[ack.Position] = acks
}

func (a PendingAck) sameTxn(other PendingAck) bool { return a.Txn == other.Txn }

// of returns a transaction's acks, the cumulative one last.
func (s *pendingAcks) of(id txn.ID) (acks []PendingAck) {
	for _, pos := range s.byTxn[id] {
		held := s.byEntry[pos]
		acks = append(acks, held[slices.IndexFunc(held, PendingAck{Txn: id}.sameTxn)])
	}
	if c := s.cumulative; c != nil && c.Txn == id {
		acks = append(acks, *c)
	}
	return acks
}

func (s *pendingAcks) release(id txn.ID) {
	for _, pos := range s.byTxn[id] {
		if len(s.byEntry[pos]) == 1 {
			delete(s.byEntry, pos)
		} else {
			s.byEntry[pos] = slices.DeleteFunc(slices.Clone(s.byEntry[pos]), PendingAck{Txn: id}.sameTxn)
		}
	}
	if delete(s.byTxn, id); len(s.byTxn) == 0 {
		s.byEntry, s.byTxn = nil, nil
	}
	if c := s.cumulative; c != nil && c.Txn == id {
		s.cumulative = nil
	}
}

// on returns the acks that concern the entry at pos.
func (s *pendingAcks) on(pos entry.Position) []PendingAck {
	switch acks, c := s.byEntry[pos], s.cumulative; {
	case c == nil || c.Position < pos:
		return acks
	case c.Position == pos:
		return append(slices.Clip(acks), *c)
	default:
		return append(slices.Clip(acks), PendingAck{Txn: c.Txn, Position: pos})
	}
}

// PendingEntries counts the entries that have a pending ack of their own.
func (p *Progress) PendingEntries() int { return len(p.pending.byEntry) }

// AddPending adds to set the unacked entries that a pending ack concerns, and perhaps acked ones.
func (p *Progress) AddPending(set *roaring64.Bitmap) {
	for pos := range p.pending.byEntry {
		set.Add(uint64(pos))
	}
	if c := p.pending.cumulative; c != nil {
		set.AddRange(uint64(p.Floor()), uint64(c.Position)+1)
	}
}

// Holder returns a transaction that has a pending ack for the entry at pos.
func (p *Progress) Holder(pos entry.Position) (txn.ID, bool) {
	if acks := p.pending.on(pos); len(acks) > 0 {
		return acks[0].Txn, true
	}
	return txn.ID{}, false
}

// Covered reports whether a pending cumulative ack reaches the entry at pos.
func (p *Progress) Covered(pos entry.Position) bool {
	c := p.pending.cumulative
	return c != nil && pos <= c.Position
}

// Free returns what is left of an unacked entry if the pending acks commit: nil for
// all of it, and an empty set for nothing.
func (p *Progress) Free(pos entry.Position) entry.AckSet {
	free := p.Left(pos)
	for _, ack := range p.pending.on(pos) {
		free = narrow(free, ack.Left)
	}
	return free
}

// narrow applies an ack to what is free of an entry, and never returns nil.
func narrow(free, left entry.AckSet) entry.AckSet {
	if free == nil {
		free = left
	}
	return free.And(left)
}

// pendingEdits are what an Editor has done to the pending acks since its last Take.
type pendingEdits struct {
	released []txn.ID
	acks     []PendingAck
}

func (e pendingEdits) empty() bool { return len(e.released)+len(e.acks) == 0 }

// Hold adds a pending ack, which must not conflict.
func (e *Editor) Hold(ack PendingAck) {
	e.pending.put(ack)
	e.edits.acks = append(e.edits.acks, ack)
}

// Release removes a transaction's pending acks, and returns them.
func (e *Editor) Release(id txn.ID) []PendingAck {
	acks := e.pending.of(id)
	if len(acks) > 0 {
		e.pending.release(id)
		e.edits.released = append(e.edits.released, id)
		e.edits.acks = slices.DeleteFunc(e.edits.acks, PendingAck{Txn: id}.sameTxn)
	}
	return acks
}

// snapshot returns the edits that make s out of nothing.
func (s *pendingAcks) snapshot() (all pendingEdits) {
	for _, id := range txn.Sorted(s.byTxn) {
		all.acks = append(all.acks, s.of(id)...)
	}
	if c := s.cumulative; c != nil && s.byTxn[c.Txn] == nil {
		all.acks = append(all.acks, *c)
	}
	return all
}

func (e pendingEdits) record() *records.PendingChange {
	if e.empty() {
		return nil
	}
	r := &records.PendingChange{}
	for _, id := range e.released {
		r.Released = append(r.Released, id.Record())
	}
	for _, ack := range e.acks {
		r.Acks = append(r.Acks, &records.PendingAck{Txn: ack.Txn.Record(), Position: uint64(ack.Position), Left: ack.Left, Cumulative: ack.Cumulative})
	}
	return r
}

func (s *pendingAcks) apply(r *records.PendingChange) {
	for _, id := range r.GetReleased() {
		s.release(txn.Of(id))
	}
	for _, ack := range r.GetAcks() {
		s.put(PendingAck{Txn: txn.Of(ack.Txn), Position: entry.Position(ack.Position), Left: ack.Left, Cumulative: ack.Cumulative})
	}
}
