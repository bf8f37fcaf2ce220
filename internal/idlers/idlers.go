// Package idlers bounds the memory of a node's topics that run and have no clients.
// It is a part of the node and no API.
package idlers

import (
	"container/list"
	"sync"

	"github.com/geminga-mq/geminga/actors/kit"
)

// A Bench seats idle topics. When they cost more than its limit, those that were used
// longest ago lose their seats, and are to stop. Any goroutine may use it.
type Bench struct {
	mu          sync.Mutex
	seats       list.List // of *Seat, the one used longest ago first
	cost, limit int64
}

// New takes their share of memory, in bytes.
func New(limit int64) *Bench { return &Bench{limit: limit} }

// A Seat is one topic's place on a Bench, whose lock guards it.
type Seat struct {
	Topic kit.PID
	cost  int64
	at    *list.Element // nil while it has none
}

// Sit puts s last, or with a cost of 0 removes it. It returns the topics that are
// to make room, which never include that of s.
func (b *Bench) Sit(s *Seat, cost int64) (out []kit.PID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.remove(s); cost == 0 {
		return nil
	}
	for b.cost+cost > b.limit && b.seats.Len() > 0 {
		oldest := b.seats.Front().Value.(*Seat)
		b.remove(oldest)
		out = append(out, oldest.Topic)
	}
	s.at, s.cost = b.seats.PushBack(s), cost
	b.cost += cost
	return out
}

func (b *Bench) remove(s *Seat) {
	if s.at != nil {
		b.seats.Remove(s.at)
		s.at, b.cost = nil, b.cost-s.cost
	}
}
