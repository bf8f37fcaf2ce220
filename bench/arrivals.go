package main

import (
	"fmt"
	"sync"
)

// arrivals catches duplicates and disorder. Message i has the key i % keys.
type arrivals struct {
	ordered bool // within each key

	mu    sync.Mutex
	seen  []uint64 // a bit for each message
	byKey []int    // how many have arrived
	total int
}

func newArrivals(keys int, ordered bool) *arrivals {
	return &arrivals{ordered: ordered, byKey: make([]int, max(1, keys))}
}

func (a *arrivals) add(i int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	key := i % len(a.byKey)
	if next := a.next(key); a.ordered && i != next {
		return fmt.Errorf("message %d arrived in place of message %d", i, next)
	}
	word, bit := i/64, uint64(1)<<(i%64)
	for len(a.seen) <= word {
		a.seen = append(a.seen, 0)
	}
	if a.seen[word]&bit != 0 {
		return fmt.Errorf("message %d arrived twice", i)
	}
	a.seen[word] |= bit
	a.byKey[key]++
	a.total++
	return nil
}

func (a *arrivals) next(key int) int { return key + a.byKey[key]*len(a.byKey) }

func (a *arrivals) count() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.total
}

// begunKeysHave reports whether each key that has had a message has had all of
// its own among those sent. The rest are the keys of a stalled consumer, and so
// can be no more than an eighth.
func (a *arrivals) begunKeysHave(sent int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	waiting := 0
	for key, count := range a.byKey {
		if count == 0 {
			waiting++
		} else if a.next(key) < sent {
			return false
		}
	}
	return waiting <= len(a.byKey)/8
}
