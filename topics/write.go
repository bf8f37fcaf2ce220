package topics

import (
	"math"
	"time"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/compaction"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

// maxWriteSize is where a write stops waiting for more changes to join it.
const maxWriteSize = 1 << 20

// A write is one atomic change, and what waits for it.
type write struct {
	events      []*records.TopicEvent
	entries     []entry.Entry
	size        int
	trimmed     bool
	trimsDelays bool
	rows        []persistence.Row
	uncompacted bool
	archive     *persistence.ArchiveWrite
	erased      []uint64
	due         *time.Time
	then        []func()
	after       view
	// mayEcho is set if a connection that sent entries has other sessions here.
	mayEcho bool
}

// A view is what readers need to know of the state at one moment.
type view struct {
	dispatchers.Extent
	lastBatchSize int32
	compacted     compacted
}

func (t *core) view() view {
	return view{dispatchers.Extent{Ledgers: t.index, Terminated: t.terminated, Open: t.txns.oldest, Aborted: t.txns.aborted}, t.lastBatchSize, t.compacted}
}

// record applies an event, and adds it to the next write.
func (t *core) record(event *records.TopicEvent) {
	t.apply(event)
	t.next.events = append(t.next.events, event)
	t.next.size += event.SizeVT()
}

// then runs fn once all changes so far are durable.
func (t *core) then(fn func()) { t.next.then = append(t.next.then, fn) }

func (t *core) writeIsFull() bool { return t.next.size >= maxWriteSize }

// seal returns the next write, or nil if there is none. Pass it to landed once
// it is durable.
func (t *core) seal() (*write, persistence.Write) {
	if len(t.next.events) == 0 && len(t.next.then) == 0 && t.next.due == nil {
		return nil, persistence.Write{}
	}
	w := t.next
	t.next, w.after = write{}, t.view()
	stored := persistence.Write{Entries: w.entries, EraseStreams: w.erased, Rows: w.rows, Archive: w.archive, Due: w.due}
	if len(w.events) > 0 {
		stored.Event = records.Encode(&records.TopicEvents{Events: w.events})
	}
	if w.archive != nil {
		w.archive.Horizon = t.unarchived()
	}
	if w.uncompacted {
		stored.EraseRows = []byte{compaction.Prefix}
	}
	if w.trimmed {
		stored.TrimBefore = t.index.First()
	}
	if w.trimsDelays {
		stored.TrimDelaysBefore = math.MaxInt64
		for _, l := range t.ledgers {
			stored.TrimDelaysBefore = millis.Earlier(stored.TrimDelaysBefore, l.earliestDue)
		}
	}
	return &w, stored
}

// landed tells the dispatchers before anyone else, so that whoever acts on a
// receipt finds its entry known to them. But a client that consumes what it
// sends expects the receipt first, so then they get a preview, and send later.
func (t *core) landed(w *write, now time.Time) {
	t.now = now
	grew := len(w.entries) > 0
	changed := grew || w.trimmed || w.after.Terminated != t.durable.Terminated ||
		w.after.Open != t.durable.Open || w.after.Aborted != t.durable.Aborted
	t.durable = w.after
	t.patrol.stale = t.patrol.stale || grew
	if grew && t.subscriptions.consumers+t.replicators() > 0 {
		t.do(remember{w.entries})
	}
	var previewed []uint64
	if changed {
		previewed = t.announce(w.mayEcho)
	}
	for _, fn := range w.then {
		fn()
	}
	for _, id := range previewed {
		t.do(forward{id, t.durable.Extent})
	}
}

// announce tells the dispatchers what is durable. It returns the subscriptions
// that got only a preview.
func (t *core) announce(mayEcho bool) (previewed []uint64) {
	for _, sub := range t.subscriptions.list {
		if mayEcho && len(sub.sessions) > 0 {
			previewed = append(previewed, sub.id)
			t.do(forward{sub.id, dispatchers.Preview{Extent: t.durable.Extent}})
		} else {
			t.do(forward{sub.id, t.durable.Extent})
		}
	}
	return previewed
}
