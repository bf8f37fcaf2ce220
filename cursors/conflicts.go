package cursors

import (
	"math/bits"
	"slices"

	"github.com/geminga-mq/geminga/internal/entry"
)

// Conflicts reports whether a message of the ack is acked already, or pending.
func (p *Progress) Conflicts(ack PendingAck) bool {
	if p.Acked(ack.Position) {
		return true
	}
	unacked := p.Left(ack.Position)
	if ack.Cumulative {
		return unacked != nil && unacked.And(ack.Left).Count() == unacked.Count() || p.pending.barsCumulative(ack)
	}
	free, whole := p.Free(ack.Position), ack.Left.Count() == 0
	if free == nil {
		return false
	}
	for _, held := range p.pending.on(ack.Position) {
		if held.Txn != ack.Txn && (whole || lastShared(held.Left, ack.Left, unacked) >= 0) {
			return true
		}
	}
	claimed := free.Count() - free.And(ack.Left).Count()
	if claimed == 0 || whole || unacked == nil {
		return claimed == 0
	}
	// The Go client names all that it has acked of a batch so far. So acked messages
	// may be named again, by an ack that adds a single later one.
	repeated := lastShared(unacked, ack.Left, nil)
	return repeated >= 0 && (claimed > 1 || lastShared(nil, ack.Left, free) < repeated)
}

func (s *pendingAcks) barsCumulative(ack PendingAck) bool {
	if c := s.cumulative; c != nil {
		repeats := c.Position == ack.Position && c.Left.And(ack.Left).Count() == c.Left.Count()
		if c.Txn != ack.Txn || c.Position > ack.Position || repeats {
			return true
		}
	}
	for id, positions := range s.byTxn {
		if id != ack.Txn && slices.Min(positions) <= ack.Position {
			return true
		}
	}
	return false
}

func word(s entry.AckSet, i int) uint64 {
	if i < len(s) {
		return s[i]
	}
	return 0
}

// lastShared returns the last message that both a and b ack, of those in among
// unless that is nil; or else -1. Sets do not say how long their batch is, so it
// is taken to end with the last message that any of them leaves.
func lastShared(a, b, among entry.AckSet) int {
	inside := false
	for i := max(len(a), len(b), len(among)) - 1; i >= 0; i-- {
		left := word(a, i) | word(b, i)
		shared := ^left
		if among != nil {
			shared &= word(among, i)
		} else if !inside {
			shared &= 1<<bits.Len64(left) - 1
		}
		if inside = inside || left != 0; shared != 0 {
			return 64*i + bits.Len64(shared) - 1
		}
	}
	return -1
}
