package dispatchers

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/twmb/murmur3"

	"github.com/geminga-mq/geminga/internal/fault"
)

// A slot is the low 16 bits of a key's hash. Keys move between consumers by slot.
type slot uint16

// A span gives a consumer the slots up to last, from the span before it or, if
// it is sticky, from first.
type span struct {
	first, last slot
	owner       *consumer
}

// spans ascend by last.
type spans []span

// above returns the index of the first span that ends at or above s.
func (ss spans) above(s slot) int {
	i, _ := slices.BinarySearchFunc(ss, s, func(sp span, s slot) int { return cmp.Compare(sp.last, s) })
	return i
}

func (ss spans) with(more ...span) spans {
	ss = append(ss, more...)
	slices.SortStableFunc(ss, func(a, b span) int { return cmp.Compare(a.last, b.last) })
	return ss
}

func (ss spans) without(c *consumer) spans {
	return slices.DeleteFunc(ss, func(sp span) bool { return sp.owner == c })
}

// consistent hashes each consumer's name to points on a ring, so a consumer
// that comes back under its name gets its keys back.
type consistent struct {
	ring spans
	// twins numbers the consumers that share a name, so that their points differ.
	twins map[twin]*consumer
}

type twin struct {
	name   string
	number int
}

const pointsPerConsumer = 100

func (p *consistent) add(c *consumer) {
	if p.twins == nil {
		p.twins = map[twin]*consumer{}
	}
	t := twin{name: c.Client.Name}
	for p.twins[t] != nil {
		t.number++
	}
	p.twins[t] = c
	points := make(spans, pointsPerConsumer)
	for i := range points {
		points[i] = span{last: slot(murmur3.StringSum32(fmt.Sprintf("%s\x00%d\x00%d", t.name, t.number, i))), owner: c}
	}
	p.ring = p.ring.with(points...)
}

func (p *consistent) remove(c *consumer) {
	t := twin{name: c.Client.Name}
	for p.twins[t] != c {
		t.number++
	}
	delete(p.twins, t)
	p.ring = p.ring.without(c)
}

func (p *consistent) pick(s slot) *consumer { return p.ring[p.ring.above(s)%len(p.ring)].owner }

// halving gives a joiner the lower half of the largest range. A leaver's range
// joins the one above it, or the top range the one below.
type halving struct{ spans spans }

func (p *halving) add(c *consumer) {
	if len(p.spans) == 0 {
		p.spans = spans{{last: math.MaxUint16, owner: c}}
		return
	}
	var middle, widest int
	below := -1
	for _, sp := range p.spans {
		if width := int(sp.last) - below; width > widest {
			middle, widest = below+width/2, width
		}
		below = int(sp.last)
	}
	p.spans = p.spans.with(span{last: slot(middle), owner: c})
}

func (p *halving) remove(c *consumer) {
	p.spans = p.spans.without(c)
	p.spans[len(p.spans)-1].last = math.MaxUint16
}

func (p *halving) pick(s slot) *consumer { return p.spans[p.spans.above(s)].owner }

// sticky gives each consumer the ranges that it names.
type sticky struct{ spans spans }

// check returns why ranges cannot be taken, and who holds them if anyone does.
func (p *sticky) check(ranges []SlotRange) (*consumer, *fault.Error) {
	if len(ranges) == 0 {
		return nil, fault.New(fault.BadHashRanges, "a sticky consumer needs at least one hash range")
	}
	ranges = slices.SortedFunc(slices.Values(ranges), func(a, b SlotRange) int { return cmp.Compare(a.First, b.First) })
	for i, r := range ranges {
		if r.First < 0 || r.First > r.Last || r.Last > math.MaxUint16 || i > 0 && r.First <= ranges[i-1].Last {
			return nil, fault.New(fault.BadHashRanges,
				"hash range [%d, %d]: ranges must ascend within 0 to %d, and not overlap", r.First, r.Last, math.MaxUint16)
		}
		if j := p.spans.above(slot(r.First)); j < len(p.spans) && p.spans[j].first <= slot(r.Last) {
			held := p.spans[j]
			return held.owner, fault.New(fault.BadHashRanges,
				"hash range [%d, %d] overlaps [%d, %d] of consumer %q; choose a free range",
				r.First, r.Last, held.first, held.last, held.owner.Client.Name)
		}
	}
	return nil, nil
}

func (p *sticky) add(c *consumer) {
	more := make(spans, len(c.Ranges))
	for i, r := range c.Ranges {
		more[i] = span{first: slot(r.First), last: slot(r.Last), owner: c}
	}
	p.spans = p.spans.with(more...)
}

func (p *sticky) remove(c *consumer) { p.spans = p.spans.without(c) }

func (p *sticky) pick(s slot) *consumer {
	if i := p.spans.above(s); i < len(p.spans) && p.spans[i].first <= s {
		return p.spans[i].owner
	}
	return nil
}
