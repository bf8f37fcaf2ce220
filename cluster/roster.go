package cluster

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/geminga-mq/geminga/internal/catalog"
)

const (
	beatInterval = 500 * time.Millisecond
	// suspectAfter can be short, since a wrong suspicion costs only a reconnect.
	suspectAfter = 3 * time.Second
	settleTime   = 2*beatInterval + 200*time.Millisecond
	// forgetAfter drops a silent node that is no member.
	forgetAfter = time.Minute
	// shakenTime outlasts the longest pause between a client's attempts to reconnect.
	shakenTime = 2 * time.Minute
)

// A roster turns heartbeats into a census. Any goroutine may use it.
type roster struct {
	self    string
	current atomic.Pointer[census]

	mu    sync.Mutex
	heard map[string]heard
	// awake is since when this process has been listening without a pause.
	awake, counted time.Time
	lost           time.Time // when a member was last found to be down
}

type heard struct {
	*heartbeat
	at time.Time
}

func newRoster(self string, view *catalog.View, now time.Time) *roster {
	r := &roster{self: self, heard: map[string]heard{}, awake: now, counted: now}
	r.current.Store(&census{self: self, view: view, outdated: make(chan struct{})})
	return r
}

func (r *roster) hear(beat *heartbeat, view *catalog.View, now time.Time) {
	r.mu.Lock()
	r.heard[beat.ID] = heard{beat, now}
	r.mu.Unlock()
	r.count(view, now)
}

// count takes a new census.
func (r *roster) count(view *catalog.View, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.counted) > suspectAfter/2 {
		// The silence was this process's own.
		r.awake = now
	}
	if latest := r.current.Load().view; latest.Version() > view.Version() {
		view = latest
	}
	r.counted = now
	nodes := map[string]node{}
	for _, m := range view.Members() {
		nodes[m.ID] = node{heartbeat: &heartbeat{ID: m.ID, Name: m.Name}, member: true, state: m.State, silence: now.Sub(r.awake)}
	}
	for id, h := range r.heard {
		n := nodes[id]
		n.heartbeat, n.silence = h.heartbeat, min(now.Sub(h.at), now.Sub(r.awake))
		n.alive = now.Sub(h.at) < suspectAfter && !h.Gone && !n.removed() || id == r.self
		if nodes[id] = n; !n.member && n.silence > forgetAfter {
			delete(r.heard, id)
		}
	}
	c := &census{self: r.self, view: view, settled: now.Sub(r.awake) >= settleTime, outdated: make(chan struct{})}
	for _, id := range slices.Sorted(maps.Keys(nodes)) {
		if c.nodes = append(c.nodes, nodes[id]); nodes[id].member && !nodes[id].alive && r.current.Load().node(id).alive {
			r.lost = now
		}
	}
	c.shaken = now.Sub(r.lost) < shakenTime
	close(r.current.Swap(c).outdated)
}
