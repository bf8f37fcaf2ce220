package cursors

import (
	"errors"
	"fmt"
	"maps"

	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/entry"
)

// check returns how p breaks its invariant, if it does.
func (p *Progress) check() error {
	if !p.acked.IsEmpty() && entry.Position(p.acked.Minimum()) <= p.floor {
		return fmt.Errorf("%d is listed as acked, and the floor is %d", p.acked.Minimum(), p.floor)
	}
	var errs []error
	for pos, left := range p.parts {
		if p.Acked(pos) || left.Count() == 0 {
			errs = append(errs, fmt.Errorf("%d is acked, and has the part %b", pos, left))
		}
	}
	for pos := range p.redeliveries {
		if p.Acked(pos) {
			errs = append(errs, fmt.Errorf("%d is acked, and has a redelivery count", pos))
		}
	}
	return errors.Join(errs...)
}

// The positions under test lie on both sides of an edge of the bitmap's containers.
const (
	first entry.Position = 1<<32 - 12
	end                  = first + 24
)

// A model lists what is known of each unacked position from first up to end.
type model map[entry.Position]unacked

type unacked struct {
	left         [2]uint64 // zero until the entry is acked in part
	redeliveries uint32
}

func modelOf(p *Progress) model {
	m := model{}
	for pos := first; pos < end; pos++ {
		if !p.Acked(pos) {
			u := unacked{redeliveries: p.Redeliveries(pos)}
			copy(u.left[:], p.Left(pos))
			m[pos] = u
		}
	}
	return m
}

func (m model) ack(pos entry.Position, set entry.AckSet) {
	u, ok := m[pos]
	var left, none [2]uint64
	copy(left[:], set)
	if u.left != none {
		left = [2]uint64{left[0] & u.left[0], left[1] & u.left[1]}
	}
	delete(m, pos)
	if ok && left != none {
		m[pos] = unacked{left, u.redeliveries}
	}
}

func (m model) ackBefore(pos entry.Position) {
	maps.DeleteFunc(m, func(other entry.Position, _ unacked) bool { return other < pos })
}

func (m model) redeliver(pos entry.Position) {
	if u, ok := m[pos]; ok {
		m[pos] = unacked{u.left, u.redeliveries + 1}
	}
}

func (m model) restart(pos entry.Position) {
	clear(m)
	for ; pos < end; pos++ {
		m[pos] = unacked{}
	}
}

// A pair is an editor and the model that it must agree with.
type pair struct {
	*Editor
	model model
}

func newPair() pair {
	p := pair{Edit(NewProgress(first)), model{}}
	p.model.restart(first)
	return p
}

// edit makes one random edit to both.
func (p pair) edit(t *rapid.T) {
	pos := first + entry.Position(rapid.IntRange(0, int(end-first)-1).Draw(t, "offset"))
	switch rapid.SampledFrom([]string{"ack", "ack", "ack", "part", "part", "nack", "nack", "cumulative", "seek"}).Draw(t, "edit") {
	case "ack":
		p.Ack(pos, nil)
		p.model.ack(pos, nil)
	case "part":
		left := rapid.SliceOfN(rapid.Uint64Range(0, 7), 1, 2).Draw(t, "left")
		p.Ack(pos, left)
		p.model.ack(pos, left)
	case "nack":
		p.Redeliver(pos)
		p.model.redeliver(pos)
	case "cumulative":
		p.AckBefore(pos)
		p.model.ackBefore(pos)
	case "seek":
		p.Restart(pos)
		p.model.restart(pos)
	}
}

// change makes a few edits, and returns their Change.
func (p pair) change(t *rapid.T) Change {
	for range rapid.IntRange(0, 8).Draw(t, "edits") {
		p.edit(t)
	}
	change, _ := p.Take()
	return change
}
