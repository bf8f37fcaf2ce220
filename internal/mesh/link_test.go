package mesh

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// A lifeID names one life of one process's link.
type lifeID struct {
	process uint64
	name    string
}

// A packet is an envelope, and what the test knows of it.
type packet struct {
	stamp
	life lifeID
	nth  int // of that life's
}

// A pair is two links, and the packets on their way to each.
type pair struct {
	t         require.TestingT
	links     [2]*link
	flying    [2][]packet
	processes uint64
	sent      map[lifeID]int
	// accepted has the last packet that each life has taken.
	accepted map[lifeID]packet
}

func newPair(t require.TestingT) *pair {
	p := &pair{t: t, sent: map[lifeID]int{}, accepted: map[lifeID]packet{}}
	p.restart(0)
	p.restart(1)
	return p
}

func (p *pair) restart(side int) {
	p.processes++
	p.links[side] = newLink(p.processes, "peer")
}

func (p *pair) life(side int) lifeID { return lifeID{p.links[side].self, p.links[side].name} }

func (p *pair) send(side int) {
	life := p.life(side)
	p.sent[life]++
	p.flying[1-side] = append(p.flying[1-side], packet{p.links[side].stamp(), life, p.sent[life]})
}

func (p *pair) take(side, i int) packet {
	taken := p.flying[side][i]
	p.flying[side] = slices.Delete(p.flying[side], i, i+1)
	return taken
}

func (p *pair) deliver(side int, in packet) bool {
	before := p.life(side)
	v := p.links[side].receive(in.stamp, time.Time{})
	life := p.life(side)
	require.Equal(p.t, life != before, len(v.ended) > 0, "watchers must hear of each life that ends")
	if v.accept {
		last, some := p.accepted[life]
		require.Equal(p.t, last.nth+1, in.nth, "a packet is accepted after a loss, or twice")
		require.True(p.t, !some || last.life == in.life, "one life has accepted from two")
		p.accepted[life] = in
	}
	if v.inform {
		p.send(side)
	}
	return v.accept
}

func (p *pair) drain() {
	for turns := 0; len(p.flying[0])+len(p.flying[1]) > 0; turns++ {
		require.Less(p.t, turns, 1000, "the links answer each other for ever")
		if side := turns % 2; len(p.flying[side]) > 0 {
			p.deliver(side, p.take(side, 0))
		}
	}
}

// requireHealing lets each side lose one more packet, by which it finds out.
func (p *pair) requireHealing() {
	p.drain()
	for side := range 2 {
		p.send(side)
		p.drain()
	}
	for side := range 2 {
		p.send(side)
		require.True(p.t, p.deliver(1-side, p.take(1-side, 0)), "the link has not healed")
	}
}

func TestLinksAcceptNothingAfterALossAndHeal(t *testing.T) {
	steps := []string{"send", "send", "send", "deliver", "deliver", "deliver", "reorder", "lose", "duplicate", "sever", "restart"}
	rapid.Check(t, func(t *rapid.T) {
		p := newPair(t)
		for _, step := range rapid.SliceOfN(rapid.SampledFrom(steps), 20, 100).Draw(t, "steps") {
			switch side := rapid.IntRange(0, 1).Draw(t, "side"); {
			case step == "send":
				p.send(side)
			case step == "sever":
				p.links[side].sever()
			case step == "restart":
				p.restart(side)
			case len(p.flying[side]) == 0:
			case step == "deliver":
				p.deliver(side, p.take(side, 0))
			case step == "reorder":
				p.deliver(side, p.take(side, len(p.flying[side])-1))
			case step == "lose":
				p.take(side, 0)
			case step == "duplicate":
				p.deliver(side, p.flying[side][0])
			}
		}
		p.requireHealing()
	})
}

func TestALateEnvelopeOfADeadProcessDoesNotShutOutTheLiveOne(t *testing.T) {
	p := newPair(t)
	p.send(0)
	late := p.take(1, 0)
	p.restart(0)
	p.send(0)
	p.drain()
	p.deliver(1, late)
	p.requireHealing()
}

func TestOnlyALinkInUseFallsSilent(t *testing.T) {
	l, start := newLink(1, "peer"), time.Unix(100, 0)
	require.False(t, l.silent(start))
	start = start.Add(time.Hour)
	require.False(t, l.silent(start))
	l.watching[watch{"a", "b"}] = struct{}{}
	require.False(t, l.silent(start.Add(maxSilence)))
	require.True(t, l.silent(start.Add(maxSilence+1)))
}
