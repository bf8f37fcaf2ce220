package dispatchers

import (
	"context"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cursors"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	// A read from disk doubles while it continues the last one. A subscription
	// that catches up so reads in bulk, and a lone redelivery reads one block.
	minReadBytes = 32 << 10
	maxReadBytes = 1 << 20
	// maxRounds is how many cached runs are offered before the mailbox gets a turn.
	maxRounds = 64
)

// Config says which dispatcher to run. It waits for a CursorAt.
type Config struct {
	Settings     Settings
	Subscription Subscription
	Extent       Extent
	Seeks        cursors.Seeks
	Reader       *persistence.Reader
	Bury         Bury
}

// New returns a dispatcher actor.
func New(cfg Config) kit.Actor { return &dispatcher{cfg: cfg} }

type dispatcher struct {
	cfg    Config
	host   *kit.Host
	core   *core // nil until the cursor has answered
	cursor kit.PID
	early  []kit.Letter // what came before then, and who asked
	settle func()
	alarm  *kit.Alarm

	reading    bool
	unreadable bool // the archive has failed the last read, which is still wanted
	readEnd    entry.Position
	readBytes  int

	stopBurial context.CancelFunc
}

func (a *dispatcher) Start(h *kit.Host) {
	a.host, a.settle = h, h.Coalesce(a.dispatch)
	a.alarm = h.NewAlarm(a.settle)
}

func (a *dispatcher) Stop() {}

func (a *dispatcher) Receive(msg any) {
	if a.core == nil {
		a.load(msg)
		return
	}
	a.handle(msg, a.host.Sender())
	a.settle()
}

func (a *dispatcher) load(msg any) {
	switch msg := msg.(type) {
	case CursorAt:
		a.cursor = msg.Cursor
		a.host.Send(a.cursor, cursors.Load{ReplyTo: a.host.Self()})
	case cursors.Loaded:
		a.core = newCore(a.cfg.Settings, a.cfg.Subscription, a.host.Self(), a.cfg.Extent, a.cfg.Seeks, msg.Progress)
		a.core.cursorAt(a.cursor)
		for _, early := range a.early {
			a.handle(early.Message, early.To)
		}
		a.early = nil
		a.settle()
	default:
		a.early = append(a.early, kit.Letter{To: a.host.Sender(), Message: msg})
	}
}

func (a *dispatcher) handle(msg any, sender kit.PID) {
	d, now := a.core, time.Now()
	switch msg := msg.(type) {
	case Extent:
		d.extend(msg)
	case Preview:
		d.preview(msg.Extent)
	case Feedback:
		d.feedback(msg, now)
	case Drained:
		d.drained(msg)
	case cursors.Recorded:
		d.recorded(msg.Serial)
	case Redeliver:
		d.redeliver(msg, now)
	case Join:
		d.join(msg, now)
	case Leave:
		d.leave(msg.Session, now)
	case Dismiss:
		d.dismiss()
	case Seek:
		d.seek(msg)
	case Enlist:
		d.enlist(msg.Txn)
	case Conclude:
		d.conclude(msg)
	case Settings:
		d.configure(msg)
	case CursorAt:
		d.cursorAt(msg.Cursor)
	case Unacked:
		a.host.Send(sender, d.unacked(msg.After))
	case Discard:
		a.discard(msg, sender)
	case Weigh:
		a.weigh(msg, sender)
	case condemned:
		a.bury(msg.number)
	case Diagnose:
		a.host.Send(sender, a.blameArchive(d.diagnose(msg.Entries, now)))
	case Describe:
		a.host.Send(sender, d.stats(now))
	}
}

// dispatch feeds the core the entries that it wants, and performs its effects.
func (a *dispatcher) dispatch() {
	now := time.Now()
	a.feed(now)
	a.host.SendAll(a.core.effects())
	if from, upTo, ok := a.core.delays.startRead(now); ok {
		a.readDelays(from, upTo)
	}
	if from, ok := a.core.startForesight(); ok {
		a.foresee(from)
	}
	if at := a.core.wakeAt(now); !at.IsZero() {
		a.alarm.Set(at)
	}
}

func (a *dispatcher) feed(now time.Time) {
	for range maxRounds {
		p, ok := a.core.want(now)
		if !ok {
			return
		}
		switch entries := a.cfg.Reader.Cached(p); {
		case a.core.inView(p):
			if !a.core.offerPage(now) {
				a.readView(p)
				return
			}
		case entries != nil:
			a.core.offer(entries, now)
		case a.core.volatile():
			a.core.lose(p)
		default:
			a.read(p)
			return
		}
	}
	a.settle()
}
