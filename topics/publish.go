package topics

import (
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/records"
)

// publish drops the sends of a session that has ended. Its client, which is
// being told so, will send them again.
func (t *core) publish(msg Publish) {
	p := t.producers.bySession[msg.Session]
	if p == nil {
		if f := t.feedOf(msg.Session); f != nil {
			t.takeCopies(f, msg.Sends)
		}
		return
	}
	t.forgetMarksIfOff()
	t.closeAgedLedger()
	t.next.entries = slices.Grow(t.next.entries, len(msg.Sends))
	ids := make([]entry.ID, len(msg.Sends))
	mark := t.markOf(p)
	run := new(records.Appended)
	var messages, size int64
	var late *fault.Error
	for i := range msg.Sends {
		s := &msg.Sends[i]
		if t.duplicate(p, s, mark) || t.unfinished.repeats(p, s) {
			ids[i] = entry.Earliest
			continue
		}
		if late = t.lateness(s); late != nil {
			ids = ids[:i]
			break
		}
		// A message's chunks share one sequence number. A transaction's count once it commits.
		if !s.Chunk.More() && s.Txn == nil {
			mark = max(mark, s.Sequence, s.LastSequence)
		}
		messages, size = messages+int64(s.Messages), size+int64(len(s.Data))
		ids[i] = t.add(s, run)
		t.written(s)
		t.numbered(p, s)
		run = t.closeIfFull(ids[i], t.followChunk(s, run))
	}
	t.appended(run)
	t.mark(p, mark)
	p.in.Add(t.now, messages, size)
	t.in.Add(t.now, messages, size)
	t.next.mayEcho = t.next.mayEcho || len(t.clients[msg.Session.Conn]) > 1
	t.receipt(msg.Session, Receipts{Session: msg.Session.ID, IDs: ids, Late: late})
	if late != nil {
		t.detach(msg.Session)
	}
}

// add puts an entry in the next write, after those of run, which is the event
// that is to record them.
func (t *core) add(s *Send, run *records.Appended) entry.ID {
	if t.open() == nil {
		opened := &records.Ledger{Id: t.nextLedger(), First: uint64(t.index.End), Opened: t.now.UnixMilli()}
		t.record(&records.TopicEvent{Event: &records.TopicEvent_LedgerOpened{LedgerOpened: opened}})
	}
	e := entry.Entry{Position: t.index.End + entry.Position(run.Entries), Header: s.Header, Data: s.Data}
	// A later chunk keeps a due time that has passed, or it would overtake those that are held.
	if e.DeliverAt < t.now.UnixMilli() && e.Chunk.Index == 0 || e.DeliverAt < 0 || !t.persistent() {
		e.DeliverAt = 0
	}
	t.next.entries = append(t.next.entries, e)
	t.next.size += len(e.Data)

	run.Entries++
	run.Size += int64(len(e.Data))
	run.LatestPublish = max(run.LatestPublish, e.PublishTime)
	run.EarliestDue = millis.Earlier(run.EarliestDue, e.DeliverAt)
	if run.LastBatchSize = 0; e.Batch {
		run.LastBatchSize = e.Messages
	}
	start := t.index.Starts[len(t.index.Starts)-1]
	return entry.ID{Ledger: start.Ledger, Entry: int64(e.Position - start.First)}
}

// closeIfFull follows the add of last, and returns the run to go on with.
func (t *core) closeIfFull(last entry.ID, run *records.Appended) *records.Appended {
	if last.Entry+1 < t.LedgerEntries && t.open().size+run.Size < t.LedgerSize {
		return run
	}
	t.appended(run)
	t.closeLedger()
	return new(records.Appended)
}

func (t *core) appended(run *records.Appended) {
	if run.Entries > 0 {
		run.At = t.now.UnixMilli()
		t.record(&records.TopicEvent{Event: &records.TopicEvent_Appended{Appended: run}})
	}
}

func (t *core) closeLedger() {
	if t.open() != nil {
		id := t.index.Starts[len(t.index.Starts)-1].Ledger
		t.record(&records.TopicEvent{Event: &records.TopicEvent_LedgerClosed{LedgerClosed: id}})
		t.sweepSoon()
	}
}

// ledgerDue returns when the open ledger is too old, in Unix milliseconds; 0 if
// there is none.
func (t *core) ledgerDue() int64 {
	if l := t.open(); l != nil {
		return time.UnixMilli(l.opened).Add(t.LedgerAge).UnixMilli()
	}
	return 0
}

func (t *core) closeAgedLedger() {
	if t.ledgerDue() <= t.now.UnixMilli() {
		t.closeLedger()
	}
}
