package topics

import (
	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/compaction"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/txn"
)

// An effect is something that the core asks its actor to do.
type effect interface{ isEffect() }

// Those of every topic.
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
	// examine answers an Examine.
	examine struct {
		position entry.Position
		hidden   Hidden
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

// Those of the archive and of compaction.
type (
	// upload is answered with core.uploaded.
	upload struct{ from, end entry.Position }
	// tidy has the archive look for objects that are of no more use.
	tidy struct{}
	// assign gives the compactor a task, and starts it if need be.
	assign struct{ task compaction.Task }
	// dismissCompactor stops it.
	dismissCompactor struct{}
	// searchView answers a Locate from the view of the trimmed ledgers, or else
	// goes on with the stored ones.
	searchView struct{ search }
)

// Those of replicated subscriptions.
type (
	// catchUp answers a CatchUp.
	catchUp struct {
		laggard      Laggard
		subscription uint64
		replyTo      kit.PID
	}
	// rouse sends Lead to the replicator that consumes a subscription.
	rouse struct{ subscription uint64 }
)

// Those of transactions.
type (
	// step logs how far the end of a transaction has got.
	step struct {
		text string
		txn  txn.ID
	}
	// inquire asks coordinators about transactions, and answers with disowned.
	inquire struct{ txns []txn.ID }
	// sizeTail answers with a tail, once it has the batch size of the entry at position.
	sizeTail struct {
		tail     Tail
		position entry.Position
		replyTo  kit.PID
	}
)

// A discard has dispatchers ack entries, and is answered with core.discarded.
type discard struct{ orders []order }

type order struct {
	subscription uint64
	dispatchers.Discard
}

func (send) isEffect()             {}
func (forward) isEffect()          {}
func (startActors) isEffect()      {}
func (stopActors) isEffect()       {}
func (watch) isEffect()            {}
func (unwatch) isEffect()          {}
func (remember) isEffect()         {}
func (search) isEffect()           {}
func (fetch) isEffect()            {}
func (describe) isEffect()         {}
func (forget) isEffect()           {}
func (halt) isEffect()             {}
func (upload) isEffect()           {}
func (tidy) isEffect()             {}
func (assign) isEffect()           {}
func (dismissCompactor) isEffect() {}
func (searchView) isEffect()       {}
func (examine) isEffect()          {}
func (catchUp) isEffect()          {}
func (rouse) isEffect()            {}
func (discard) isEffect()          {}
func (step) isEffect()             {}
func (inquire) isEffect()          {}
func (sizeTail) isEffect()         {}
