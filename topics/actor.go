package topics

import (
	"context"
	"log/slog"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/compaction"
	"github.com/geminga-mq/geminga/internal/idlers"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/throttle"
	"github.com/geminga-mq/geminga/internal/txn"
	"github.com/geminga-mq/geminga/persistence"
)

// Config says which topic to run.
type Config struct {
	Settings Settings
	Ref      names.Ref
	Journal  *persistence.Journal
	// Bundle is told when the topic is Resting.
	Bundle kit.PID
	// Policies, if not nil, returns the topic's, and whether they may have changed.
	Policies func() (policy.Set, bool)
	// Group returns the node's limiters for a resource group.
	Group func(name string) *throttle.Group
	// Idlers, if not nil, are the node's.
	Idlers *idlers.Bench
	// Forget removes a deleted topic from the catalog. It may wait.
	Forget func(context.Context, names.Ref) error
	// Disowned returns the transactions that their coordinators have finished with. It may wait.
	Disowned func(context.Context, []txn.ID) ([]txn.ID, error)
	Bury     dispatchers.Bury
	// Replicator builds the actor that feeds another cluster, and CatchUp, which may
	// wait, does what a message of that name asks.
	Replicator func(Outlet) kit.Actor
	CatchUp    func(context.Context, Laggard) error
	// Archive is needed only if Settings name one.
	Archive Archive
}

// New returns a topic actor.
func New(cfg Config) kit.Actor { return &topic{cfg: cfg, pairs: map[uint64]*pair{}} }

type topic struct {
	cfg       Config
	host      *kit.Host
	core      *core // nil until recovered
	writer    *persistence.Writer
	reader    *persistence.Reader
	pairs     map[uint64]*pair
	settle    func()
	compactor *kit.Child // nil unless a compaction runs
	alarm     *kit.Alarm
	idling    idling

	log       *slog.Logger // nil until a transaction ends
	inquiring bool
}

func (a *topic) Start(h *kit.Host) {
	a.host, a.settle = h, h.Coalesce(a.flush)
	a.alarm, a.idling.seat.Topic = h.NewAlarm(a.settle), h.Self()
	a.reader = a.cfg.Journal.Reader(a.cfg.Ref.Key)
	if a.cfg.Ref.Name.Domain == names.NonPersistent {
		// With no counter on disk, the clock keeps ids growing across restarts.
		var last int64
		a.begin(newState(), func() int64 {
			last = max(last+1, time.Now().UnixMilli())
			return last
		})
		return
	}
	a.writer = a.cfg.Journal.Open(persistence.Stream{Topic: a.cfg.Ref.Key})
	kit.Recover(h, a.recover, func(s *state) { a.begin(s, a.cfg.Journal.NextLedger) })
}

func (a *topic) recover(ctx context.Context) (*state, error) {
	history, err := a.writer.Replay(ctx, a.host)
	if err != nil {
		return nil, err
	}
	return replay(history)
}

func (a *topic) begin(s *state, nextLedger func() int64) {
	a.core = newCore(a.cfg.Settings, a.cfg.Ref, a.cfg.Bundle, s, nextLedger, time.Now())
	a.followPolicies()
	a.settle()
}

func (a *topic) Receive(msg any) {
	a.followPolicies()
	if _, large := msg.(compaction.Step); large { // It may fill a frame by itself.
		a.flush()
		defer a.flush()
	}
	a.core.handle(msg, a.host.Sender(), time.Now())
	if a.core.writeIsFull() {
		a.flush()
	} else {
		a.settle()
	}
}

// flush commits all that has come since the last flush as one write.
func (a *topic) flush() {
	a.followPolicies()
	a.core.tick(time.Now())
	// Effects go first: a cursor must be stopped before its stream is erased.
	a.perform()
	if w, stored := a.core.seal(); w != nil {
		landed := func() {
			a.core.landed(w, time.Now())
			a.perform()
			a.settle()
		}
		if a.writer == nil {
			landed()
		} else {
			a.writer.Commit(stored, landed)
			a.writer.Compact(a.core.snapshot)
		}
	}
	if at := a.core.wakeAt(); !at.IsZero() {
		a.alarm.Set(at)
	}
	a.reseat(a.core.idleSince())
}

// followPolicies gives the core its policies, if they have changed. It runs before each
// message, so that whoever has seen a change is served under it.
func (a *topic) followPolicies() {
	if a.cfg.Policies == nil {
		return
	}
	set, changed := a.cfg.Policies()
	if !changed {
		return
	}
	if a.core.rates.group = nil; policy.ResourceGroup.In(set) != "" {
		a.core.rates.group = a.cfg.Group(policy.ResourceGroup.In(set))
	}
	a.core.govern(set, time.Now())
	a.core.replicate()
}

func (a *topic) Stop() {
	a.reseat(time.Time{})
	if a.writer != nil {
		a.writer.Close()
	}
	if a.core != nil {
		for conn := range a.core.clients {
			a.host.Unwatch(conn)
		}
	}
}
