package mesh

import (
	"encoding/binary"
	"strconv"
	"time"
)

// maxSilence ends the life of a link over which actors watch each other.
const maxSilence = 4 * time.Second

// A stamp numbers an envelope. Processes are known by the time of their start.
type stamp struct {
	from, to   uint64 // to is 0 if the sender has not heard from the receiver
	generation uint64
	serial     uint64
}

const stampSize = 4 * 8

func (s stamp) put(buf []byte) {
	for i, n := range [...]uint64{s.from, s.to, s.generation, s.serial} {
		binary.BigEndian.PutUint64(buf[8*i:], n)
	}
}

func stampOf(buf []byte) stamp {
	at := func(i int) uint64 { return binary.BigEndian.Uint64(buf[8*i:]) }
	return stamp{from: at(0), to: at(1), generation: at(2), serial: at(3)}
}

// A watch is a pair of actors' ids, one on each side of a link.
type watch struct{ local, remote string }

// A link is this node's side of its exchange with one address. It has no lock,
// clock or socket.
//
// Both sides count generations. A side that loses faith begins the next, and the
// other follows when it sees that number.
type link struct {
	self    uint64
	address string

	peer       uint64
	generation uint64
	lives      uint64
	life
}

// A life is what one generation of a link holds.
type life struct {
	// name is the address in the PIDs of the peer's actors.
	name           string
	sent, received uint64
	heard          time.Time
	// watching has the local watchers, and watched those of the peer.
	watching, watched map[watch]struct{}
}

func newLink(self uint64, address string) *link {
	l := &link{self: self, address: address}
	l.renew(0)
	return l
}

// renew begins a generation, and returns the life that this ends.
func (l *link) renew(generation uint64) life {
	ended := l.life
	l.generation, l.lives = generation, l.lives+1
	l.life = life{name: l.address + lifeMark + strconv.FormatUint(l.lives, 10), watching: map[watch]struct{}{}, watched: map[watch]struct{}{}}
	return ended
}

func (l *link) sever() life { return l.renew(l.generation + 1) }

func (l *link) stamp() stamp {
	l.sent++
	return stamp{from: l.self, to: l.peer, generation: l.generation, serial: l.sent}
}

// A verdict says what to do about an envelope.
type verdict struct {
	accept bool
	// inform is set if the peer has to be told the present generation.
	inform bool
	ended  []life
}

func (l *link) receive(s stamp, now time.Time) (v verdict) {
	if l.peer != 0 && s.from != l.peer {
		// The peer has restarted, or this is a late envelope of its last process.
		// Nothing tells which, so neither process is shut out for good.
		v.ended = append(v.ended, l.sever())
	}
	l.peer = s.from
	switch {
	case s.to != 0 && s.to != l.self, s.generation < l.generation:
		v.inform = true
		return v
	case s.generation > l.generation:
		v.ended = append(v.ended, l.renew(s.generation))
	}
	if s.serial != l.received+1 {
		v.ended, v.inform = append(v.ended, l.sever()), true
		return v
	}
	l.received, l.heard, v.accept = s.serial, now, true
	return v
}

func (l *link) inUse() bool { return len(l.watching)+len(l.watched) > 0 }

// silent is to be asked at intervals.
func (l *link) silent(now time.Time) bool {
	if !l.inUse() || l.heard.IsZero() {
		l.heard = now
	}
	return now.Sub(l.heard) > maxSilence
}
