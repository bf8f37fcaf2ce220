package dispatchers

import (
	"cmp"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/cursors"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	ledger = 1
	// entryCost is what each entry of a rig takes from a window.
	entryCost = 200
)

var (
	orders    = names.Topic{Domain: names.Persistent, Namespace: names.Default, Local: "orders"}
	cursorPID = kit.PID{ID: "cursor"}
	topicPID  = kit.PID{ID: "topic"}
)

func idOf(p entry.Position) entry.ID { return entry.ID{Ledger: ledger, Entry: int64(p)} }

// A rig stands in for all that surrounds a core: its actor, the clock, the
// topic's storage and the cursor.
type rig struct {
	*core
	now     time.Time
	entries []entry.Entry
	evicted entry.Position   // the cache holds nothing before it
	records []cursors.Record // with the cursor, and not answered
	page    *delayPage       // read from the index, and not handed over
	// The most entries in one offer, and rows in one page.
	runLength, pageRows int
}

func newRig(settings Settings, topic names.Topic, durable bool) *rig {
	sub := Subscription{ID: 1, Name: "billing", Durable: durable, Topic: topic, TopicActor: topicPID}
	r := &rig{
		core: newCore(settings, sub, kit.PID{ID: "dispatcher"}, Extent{}, 0, cursors.NewProgress(0)),
		now:  time.UnixMilli(1_000_000), runLength: 100, pageRows: maxDelayRows,
	}
	r.cursorAt(cursorPID)
	return r
}

func (r *rig) end() entry.Position { return entry.Position(len(r.entries)) }

func (r *rig) publish(h entry.Header) { r.extend(r.store(h)) }

func (r *rig) store(h entry.Header) Extent {
	r.entries = append(r.entries, entry.Entry{Position: r.end(), Header: h, Data: make([]byte, entryCost-deliveryOverhead)})
	return Extent{Ledgers: entry.Ledgers{Starts: []entry.Start{{Ledger: ledger}}, End: r.end()}}
}

// dispatch is one turn of the actor.
func (r *rig) dispatch() []kit.Letter {
	for p, ok := r.want(r.now); ok; p, ok = r.want(r.now) {
		if p < r.evicted {
			r.lose(p)
		} else {
			r.offer(r.entries[p:min(int(p)+r.runLength, len(r.entries))], r.now)
		}
	}
	letters := r.effects()
	for _, l := range letters {
		if record, ok := l.Message.(cursors.Record); ok {
			r.records = append(r.records, record)
		}
	}
	if from, upTo, ok := r.delays.startRead(r.now); ok {
		r.page = r.readIndex(from, upTo)
	}
	return letters
}

func compareRows(a, b persistence.Delay) int {
	return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.Position, b.Position))
}

func (r *rig) readIndex(from persistence.Delay, upTo int64) *delayPage {
	var rows []persistence.Delay
	for _, e := range r.entries {
		// A non-persistent topic has no index.
		if row := (persistence.Delay{Due: e.DeliverAt, Position: e.Position}); row.Due != 0 && compareRows(row, from) >= 0 && !r.volatile() {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, compareRows)
	for i, row := range rows {
		if row.Due > upTo || i == r.pageRows {
			return &delayPage{due: rows[:i], next: row.Due}
		}
	}
	return &delayPage{due: rows}
}

// finishRead reports whether a read of the index was under way.
func (r *rig) finishRead() bool {
	page := r.page
	if r.page = nil; page != nil {
		r.delaysRead(*page)
	}
	return page != nil
}

// answer has the cursor answer its n oldest records.
func (r *rig) answer(n int) {
	r.recorded(r.records[n-1].Serial)
	r.records = r.records[n:]
}

// replaceCursor loses what the cursor has not answered.
func (r *rig) replaceCursor() {
	r.records = nil
	r.cursorAt(cursorPID)
}

// sleep moves the clock, and reports whether the actor's alarm rang.
func (r *rig) sleep(d time.Duration) bool {
	alarm := r.wakeAt(r.now)
	r.now = r.now.Add(d)
	return !alarm.IsZero() && !alarm.After(r.now)
}
