package topics

import (
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
)

// seekGrace is how long a reader has to come back after its seek.
const seekGrace = 30 * time.Second

func (t *core) seek(msg Seek, sender kit.PID) *fault.Error {
	if !t.persistent() {
		return t.errNotPersistent("seek")
	}
	sub, err := t.find(msg.Subscription)
	if err != nil {
		return err
	}
	// By then the subscription has its actors, and they know every receipted entry.
	t.then(func() {
		// Until a consumer joins, only the cursor's place shows that it reads compacted.
		unknown := sub.view == nil && len(sub.sessions) == 0 && len(t.index.Past) > 0
		if sub.down || !t.subscriptions.has(sub) || t.retirement != nil || unknown && !sub.heard {
			t.send(sender, t.errDown(sub))
			return
		}
		if unknown && sub.hold < t.index.First() {
			sub.view = t.compactedView()
		}
		to, exact := ledgersOf(sub, t.durable.Ledgers).Resolve(msg.To)
		if msg.To.Ledger == entry.Latest.Ledger {
			to = t.durable.Stable() // The end could be in the middle of a transaction.
		}
		// A trim may be on its way to the disk.
		if first := ledgersOf(sub, t.index).First(); to < first {
			to, exact = first, false
		}
		if !exact {
			msg.Left = nil
		}
		if sub.view != nil {
			sub.view = t.compactedView()
		}
		sub.seeks++
		sub.hold, sub.soughtTo, sub.keepUntil = min(sub.hold, to), &to, t.now.Add(seekGrace)
		sub.seekers = append(sub.seekers, sender)
		t.do(forward{sub.id, dispatchers.Seek{To: to, Left: msg.Left, Seeks: sub.seeks, ReplyTo: sender}})
	})
	return nil
}
