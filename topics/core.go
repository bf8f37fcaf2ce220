package topics

import (
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cursors"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/compaction"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/meter"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
)

// Settings are the rules that a node sets for all topics.
type Settings struct {
	Node string // its name, for stats
	// Cluster is the name of the node's.
	Cluster string
	// The open ledger closes at whichever of these it reaches first.
	LedgerEntries, LedgerSize int64
	LedgerAge                 time.Duration
	// SweepInterval is how long a ledger may outlive its last use.
	SweepInterval time.Duration
	// IdleTimeout is how long a topic without sessions keeps its actors.
	IdleTimeout             time.Duration
	AutoCreateSubscriptions bool
	Deduplication           bool
	Dispatch                dispatchers.Settings
	Archive                 ArchiveSettings
	// Ended reports whether the life of a forwarder's source is known to be over.
	Ended func(incarnation uint64) bool
}

// core is one topic. Its state is ahead of the disk; durable is not.
type core struct {
	Settings
	*state
	ref        names.Ref
	bundle     kit.PID
	nextLedger func() int64
	now        time.Time

	// The embedded Settings are the defaults, as far as policies do not override them.
	defaults   Settings
	policies   policy.Set
	policyDue  int64 // when a policy next gives the sweep work, in Unix milliseconds; 0 if never
	useChanged bool  // a client has come or gone since the last sweep
	patrol     patrol
	rates      rates
	subscribes subscribes

	durable view
	next    write
	effects []effect

	clients       clients
	producers     producers
	subscriptions subscriptions
	compactor     compactorTasks
	uploader      uploader
	geo           geo
	transactions
	in meter.Meter

	sweepAt    time.Time // zero unless something may have become due
	started    time.Time
	lastUsed   time.Time // zero until the first request
	oldestMark int64     // no deduplication mark was last used before it
	errand     bool      // only Housekeeping has come, or nothing since crowdedOut
	retirement *retirement
}

func newCore(settings Settings, ref names.Ref, bundle kit.PID, s *state, nextLedger func() int64, now time.Time) *core {
	t := &core{
		Settings: settings, defaults: settings, state: s, ref: ref, bundle: bundle, nextLedger: nextLedger, now: now, started: now,
		clients: clients{}, producers: newProducers(), subscriptions: newSubscriptions(),
	}
	t.durable, t.uploader.rule = t.view(), settings.Archive.Rule
	t.oldestMark = t.findOldestMark()
	if s.deleted {
		t.retire(kit.PID{})
		return t
	}
	for _, stored := range inOrder(s.stored) {
		t.restore(stored)
	}
	if len(t.planInquiry()) > 0 {
		t.inquireAt = now.UnixMilli()
	}
	t.assignCompactor()
	// If the node dies, nothing says what this topic has left undone.
	t.next.due = &now
	t.sweepSoon()
	return t
}

// persistent reports whether the topic's writes reach a disk.
func (t *core) persistent() bool { return t.ref.Name.Domain == names.Persistent }

// handle takes a message, and who waits for its answer.
func (t *core) handle(msg any, sender kit.PID, now time.Time) {
	t.now = now
	switch msg := msg.(type) {
	case Publish:
		t.publishOrHold(msg)
	case cursors.Advanced:
		t.advanced(msg)
	case dispatchers.Left:
		t.left(msg)
	case dispatchers.Concluded:
		t.concluded(msg)
	case disowned:
		t.abortDisowned(msg)
	case compaction.Step:
		t.stepped(msg)
	case uploaded:
		t.uploaded(msg)
	case Replicating:
		t.replicating(msg)
	case Audit:
		t.audit(msg, sender)
	case Detach:
		t.detach(msg.Session)
	case kit.Terminated:
		t.disconnect(msg.Who)
	case Housekeeping:
		t.errand = t.errand || t.lastUsed.IsZero()
	case crowdedOut:
		t.makeRoom()
	case Review:
		t.review(msg)
	case Attach:
		t.attach(msg)
	case Subscribe:
		t.subscribe(msg)
	default:
		if err := t.request(msg, sender); err != nil {
			t.answer(sender, err)
		}
	}
}

func (t *core) request(msg any, sender kit.PID) *fault.Error {
	if err := t.use(); err != nil {
		return err
	}
	switch msg := msg.(type) {
	case CreateSubscription:
		return t.createSubscription(msg.Subscription, sender)
	case Unsubscribe:
		return t.unsubscribe(msg, sender)
	case Forward:
		return t.takeForwarded(msg, sender)
	case Replicate:
		return t.markReplicated(msg, sender)
	case CatchUp:
		return t.catchUp(msg, sender)
	case Enlist:
		return t.enlist(msg, sender)
	case Conclude:
		t.conclude(msg, sender)
	case DescribeTxns:
		t.answer(sender, t.txnStats())
	case Seek:
		return t.seek(msg, sender)
	case Label:
		return t.label(msg, sender)
	case Shed:
		t.shed(sender)
	case Compact:
		return t.compact(sender)
	case Uncompact:
		return t.uncompact(sender)
	case Offload:
		return t.offload(msg, sender)
	case Terminate:
		return t.terminate(sender)
	case Delete:
		return t.delete(msg.Force, sender)
	case Unload:
		t.retire(sender)
	case Locate:
		t.then(func() { t.locate(msg, sender) })
	case Fetch:
		t.then(func() { t.fetch(msg.ID, sender) })
	case Examine:
		t.then(func() { t.examine(msg.ID, sender) })
	case Last:
		t.then(func() { t.last(msg, sender) })
	case Describe:
		stats := t.stats()
		t.then(func() { t.do(describe{stats, sender}) })
	default:
		return fault.New(fault.Unsupported, "a topic does not take %T", msg)
	}
	return nil
}

// use notes that someone wants the topic, and returns why they cannot have it.
func (t *core) use() *fault.Error {
	if t.retirement != nil {
		return fault.New(fault.Unavailable, "%s is being unloaded; try again", t.ref.Name)
	}
	t.lastUsed, t.errand = t.now, false
	return nil
}

func (t *core) do(e effect) { t.effects = append(t.effects, e) }

func (t *core) send(to kit.PID, msg any) { t.do(send{To: to, Message: msg}) }

// confirm sends a letter once all changes so far are durable. Refusals wait
// too, since the change that they rest on could still be lost.
func (t *core) confirm(l kit.Letter) { t.then(func() { t.do(send(l)) }) }

func (t *core) answer(to kit.PID, msg any) { t.confirm(kit.Letter{To: to, Message: msg}) }

// takeEffects returns what the actor is to do now, in order.
func (t *core) takeEffects() []effect {
	effects := t.effects
	t.effects = nil
	return effects
}
