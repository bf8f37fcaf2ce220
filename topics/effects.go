package topics

import (
	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
)

// An effect is something that the core asks its actor to do.
type effect interface{ isEffect() }

type (
	send kit.Letter
	// forward sends to a subscription's dispatcher, if it is up.
	forward struct {
		subscription uint64
		message      any
	}
	// startActors and stopActors concern a subscription's cursor and dispatcher.
	startActors struct{ subscription *subscription }
	stopActors  struct{ subscription uint64 }
	watch       struct{ conn kit.PID }
	unwatch     struct{ conn kit.PID }
	// remember caches durable entries for the dispatchers.
	remember struct{ entries []entry.Entry }
	// search answers a Locate from the entries from up to end.
	search struct {
		from, end   entry.Position
		publishTime int64
		index       entry.Ledgers
		replyTo     kit.PID
	}
	// fetch answers a Fetch.
	fetch struct {
		position entry.Position
		replyTo  kit.PID
	}
	// describe answers with stats, once they have their dispatchers' PIDs.
	describe struct {
		stats   Stats
		replyTo kit.PID
	}
	// forget removes the topic from the catalog, and then is a halt.
	forget struct{ replyTo kit.PID }
	// halt answers kit.Done and stops the actor.
	halt struct{ replyTo kit.PID }
)

func (send) isEffect()        {}
func (forward) isEffect()     {}
func (startActors) isEffect() {}
func (stopActors) isEffect()  {}
func (watch) isEffect()       {}
func (unwatch) isEffect()     {}
func (remember) isEffect()    {}
func (search) isEffect()      {}
func (fetch) isEffect()       {}
func (describe) isEffect()    {}
func (forget) isEffect()      {}
func (halt) isEffect()        {}
