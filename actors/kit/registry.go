package kit

import (
	"cmp"
	"slices"
	"strconv"
	"sync"
)

// A State says whether a supervised actor is at work.
type State string

// The states of a supervised actor.
const (
	Running    State = "running"
	Restarting State = "restarting"
	Parked     State = "parked"
)

// Info describes a supervised actor. Its ID and counts outlast its crashes.
type Info struct {
	ID, Parent          string
	Kind, Name          string
	State               State
	Mailbox             int
	Processed, Restarts int64
	LastError           string
}

type registry struct {
	mu       sync.Mutex
	serial   uint64
	children map[string]*Child
}

func (r *registry) add(c *Child) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.serial++
	c.id = c.spec.Kind + "-" + strconv.FormatUint(r.serial, 10)
	r.children[c.id] = c
}

func (r *registry) remove(c *Child) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.children, c.id)
}

// Actors lists the actors that serve a topic, or all if topic is empty.
func (s *System) Actors(topic string) []Info {
	var infos []Info
	s.registry.mu.Lock()
	for _, c := range s.registry.children {
		if topic == "" || c.spec.Topic == topic {
			infos = append(infos, c.info())
		}
	}
	s.registry.mu.Unlock()
	slices.SortFunc(infos, func(a, b Info) int { return cmp.Compare(a.ID, b.ID) })
	return infos
}

func (c *Child) info() Info {
	info := Info{
		ID: c.id, Parent: c.parent.child.id, Kind: c.spec.Kind, Name: c.spec.Name,
		State: Restarting, Processed: c.processed.Load(), Restarts: c.restarts.Load(),
	}
	if h := c.host.Load(); h != nil {
		info.State, info.Mailbox = Running, h.mailbox.UserMessageCount()
	} else if c.Parked() {
		info.State = Parked
	}
	if last := c.lastCrash.Load(); last != nil {
		info.LastError = last.cause
	}
	return info
}

// Restart crashes the actor with the given Info.ID, so that its supervisor
// rebuilds it, or revives it if it is parked. It reports whether there is one.
func (s *System) Restart(id string) bool {
	s.registry.mu.Lock()
	c, ok := s.registry.children[id]
	s.registry.mu.Unlock()
	if !ok {
		return false
	}
	if h := c.host.Load(); h != nil {
		h.Post(func() { panic(&crash{cause: "an operator asked for a restart", ordered: true}) })
		return true
	}
	c.parent.Post(func() {
		c.streak = 0
		c.revive()
	})
	return true
}
