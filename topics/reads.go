package topics

import (
	"slices"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
)

// Examine is Fetch for an entry that is to be shown. It is answered with Examined.
type Examine struct{ ID entry.ID }

// Examined is an entry's data, and why consumers do not get it.
type Examined struct {
	Data   []byte
	Hidden Hidden
}

// Hidden is the state of an entry's transaction, or empty if that has committed or there is none.
type Hidden string

// The states that hide an entry.
const (
	Aborted   Hidden = "aborted"
	Undecided Hidden = "undecided"
)

var errNoEntry = fault.New(fault.NotFound, "the topic stores no message of that id")

func (t *core) fetch(id entry.ID, sender kit.PID) {
	if p, stored := t.durable.Ledgers.Resolve(id); stored && t.persistent() {
		t.do(fetch{position: p, replyTo: sender})
		return
	}
	t.send(sender, errNoEntry)
}

func (t *core) examine(id entry.ID, sender kit.PID) {
	if p, stored := t.durable.Ledgers.Resolve(id); stored && t.persistent() {
		t.do(examine{p, t.hidden(p), sender})
		return
	}
	t.send(sender, errNoEntry)
}

func (t *core) hidden(p entry.Position) Hidden {
	// A trim, or an abort, may be on its way to the disk.
	if t.durable.IsAborted(p) || t.view().IsAborted(p) {
		return Aborted
	}
	for _, sh := range t.txns.open {
		if sh.entries.Contains(uint64(p)) {
			return Undecided
		}
	}
	return ""
}

// locate relies on no order of publish times, which come from many clocks.
func (t *core) locate(msg Locate, sender kit.PID) {
	index := t.durable.Ledgers
	stored := search{from: index.End, end: index.End, publishTime: msg.PublishTime, index: index, replyTo: sender}
	i := slices.IndexFunc(t.ledgers, func(l ledger) bool { return l.latestPublish >= msg.PublishTime })
	if i >= 0 {
		stored.from, stored.end = t.index.Starts[i].First, min(t.index.EndOf(i), index.End)
	}
	switch {
	case msg.Compacted && len(index.Past) > 0:
		t.do(searchView{stored})
	case i < 0 || !t.persistent():
		t.send(sender, index.At(index.End))
	default:
		t.do(stored)
	}
}
