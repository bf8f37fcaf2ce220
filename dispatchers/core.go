package dispatchers

import (
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cursors"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/meter"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/internal/throttle"
)

// Settings are a subscription's rules. Its topic sends them again when they change.
type Settings struct {
	// Shared and Key_Shared stop at these counts of unacked messages; 0 lifts
	// a limit. A subscription resumes at half of its own.
	MaxUnackedPerConsumer, MaxUnackedPerSubscription int64
	// Throttle limits the rate of deliveries.
	Throttle throttle.Chain
	// SplitRanges makes Key_Shared halve ranges of slots, in place of
	// consistent hashing.
	SplitRanges bool
	// An entry that is redelivered more than MaxRedeliveries times is a dead letter; 0 means never.
	MaxRedeliveries uint32
}

// A Subscription says what a dispatcher serves.
type Subscription struct {
	ID      uint64
	Name    string
	Durable bool
	Topic   names.Topic
	// TopicActor is told of consumers that leave.
	TopicActor kit.PID
}

// core is one subscription's delivery.
//
// Invariant: while there are consumers, each unacked stored position has been
// sent, or skipped for an Exclusive consumer's ranges, or waits in exactly one of
// unsorted, a consumer's waiting, keys.blocked, keys.unowned, delays.held and
// txns.withheld. Only keys and txns may also hold acked positions.
type core struct {
	Settings
	sub  Subscription
	self kit.PID

	extent   Extent
	sendable entry.Position // where the extent ended before any Preview
	progress *cursors.Editor
	seeks    cursors.Seeks

	mode      Mode
	consumers []*consumer // in the order of joining
	sessions  map[session.Session]*consumer
	picker    picker // nil without consumers
	resumeAt  time.Time

	unsorted  queue          // not yet looked at, or to be looked at again
	sentEnd   entry.Position // after the furthest entry sent
	pending   pending
	chunkings chunkings
	keys      keys
	delays    delays
	view      *viewing // nil unless the consumers are Compacted
	txns      transactions
	// throttled is set from the subscription's unacked limit down to half of it.
	throttled bool

	outbox           outbox
	out, redelivered meter.Meter
}

func newCore(settings Settings, sub Subscription, self kit.PID, extent Extent, seeks cursors.Seeks, progress *cursors.Progress) *core {
	d := &core{
		Settings: settings, sub: sub, self: self, extent: extent, sendable: extent.Ledgers.End, seeks: seeks,
		progress: cursors.Edit(progress), sessions: map[session.Session]*consumer{},
	}
	d.progress.AckBefore(extent.Ledgers.Oldest())
	d.skipAborted(nil)
	// The topic trims nothing until it has heard from the cursor.
	d.outbox.mustRecord = true
	d.pursueVerdict()
	return d
}

// configure takes the subscription's settings after a change of its policies.
func (d *core) configure(s Settings) {
	d.Settings, d.throttled = s, false
	if !d.mode.Type.Concurrent() {
		return
	}
	for _, c := range d.consumers {
		c.maxUnacked = s.MaxUnackedPerConsumer
		d.count(c, 0)
	}
}

// volatile reports whether entries that no one can take at once are dropped.
func (d *core) volatile() bool { return d.sub.Topic.Domain == names.NonPersistent }

func (d *core) extend(extent Extent) {
	d.preview(extent)
	d.sendable = extent.Ledgers.End
}

func (d *core) preview(extent Extent) {
	if d.picker != nil {
		d.unsorted.addRange(max(d.extent.Ledgers.End, d.progress.Floor()), extent.Ledgers.End)
	}
	known := d.extent.Aborted
	d.extent = extent
	d.skipAborted(known)
}

// rewind makes every unacked entry wait to be sent. None may be pending.
func (d *core) rewind() {
	d.unsorted, d.keys = queue{}, keys{}
	d.txns.withheld.Clear()
	d.view.rewind()
	d.unsorted.addRange(d.progress.Floor(), d.extent.Ledgers.End)
	d.progress.DropAcked(d.unsorted.edit())
	if d.mode.Type.Concurrent() {
		d.unsorted.edit().AndNot(&d.delays.held)
	} else {
		d.delays.held.Clear()
	}
	for _, c := range d.consumers {
		c.waiting = queue{}
	}
	d.sentEnd = d.progress.Floor()
}

func (d *core) seek(msg Seek) {
	d.dismiss()
	d.seeks = msg.Seeks
	d.progress.Restart(msg.To)
	if msg.Left.Count() > 0 {
		d.progress.Ack(msg.To, msg.Left)
	}
	d.skipAborted(nil)
	d.delays.held.Clear()
	d.sentEnd, d.chunkings = msg.To, chunkings{}
	d.outbox.confirm(kit.Letter{To: msg.ReplyTo, Message: kit.Done{}})
}

// wakeAt returns when the core has work though no message comes; zero if never.
func (d *core) wakeAt(now time.Time) time.Time {
	if d.resumeAt.After(now) {
		return d.resumeAt
	}
	return d.nextTrialEnd(d.delays.wakeAt(now))
}
