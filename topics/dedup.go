package topics

import (
	"math"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/records"
)

const (
	// markLife is how long deduplication remembers a producer that has left.
	markLife = 6 * time.Hour
	// maxMarks is the most producer names that it remembers for one topic. Past
	// it, the tenth that was used longest ago goes early.
	maxMarks = 100_000
	// markSlack lets marks expire in groups.
	markSlack = 10 * time.Minute
)

// lastSequence returns the number that p is to go on from, or -1. Open transactions
// count, or a new producer's sends would pass for repeats of theirs.
func (t *core) lastSequence(p *producer) int64 {
	if !t.Deduplication {
		return -1
	}
	return max(t.markOf(p), t.txns.unsettled[p.Client.Name].highest())
}

// markOf returns the highest number of a plain or committed send under p's name, or -1.
func (t *core) markOf(p *producer) int64 {
	if m := t.marks[p.Client.Name]; m != nil && t.Deduplication {
		return m.Sequence
	}
	return -1
}

// mark stores p's highest number in the same write as its entries.
func (t *core) mark(p *producer, sequence int64) {
	if t.Deduplication && sequence != t.markOf(p) {
		t.addMark(p.Client.Name, sequence)
	}
}

// addMark is setMark for a name that may be new.
func (t *core) addMark(name string, sequence int64) {
	t.setMark(name, sequence)
	if len(t.marks) > maxMarks {
		used := make([]int64, 0, len(t.marks))
		for _, m := range t.marks {
			used = append(used, m.Used)
		}
		slices.Sort(used)
		t.expireMarks(min(used[maxMarks/10]+1, t.now.UnixMilli()))
	}
}

func (t *core) setMark(name string, sequence int64) {
	m := &records.ProducerMark{Producer: name, Sequence: sequence, Used: t.now.UnixMilli()}
	t.record(&records.TopicEvent{Event: &records.TopicEvent_Marked{Marked: m}})
	t.oldestMark = millis.Earlier(t.oldestMark, m.Used)
}

// renewMark makes markLife count from now, for a producer that is leaving.
func (t *core) renewMark(p *producer) {
	if m := t.marks[p.Client.Name]; m != nil && t.Deduplication && m.Used < t.now.UnixMilli() {
		t.setMark(m.Producer, m.Sequence)
	}
}

// forgetMarksIfOff precedes what a producer does without deduplication. It may
// number its sends afresh, and its old mark would later pass them for duplicates.
func (t *core) forgetMarksIfOff() {
	if !t.Deduplication && len(t.marks) > 0 {
		t.record(&records.TopicEvent{Event: &records.TopicEvent_MarksExpired{MarksExpired: math.MaxInt64}})
		t.oldestMark = 0
	}
}

// marksDue returns when marks are to expire, in Unix milliseconds; 0 if never.
func (t *core) marksDue() int64 {
	if t.oldestMark == 0 {
		return 0
	}
	return t.oldestMark + (markLife + markSlack).Milliseconds()
}

// expireMarks spares the producers that are attached.
func (t *core) expireMarks(before int64) {
	for _, p := range t.producers.attached {
		if m := t.marks[p.Client.Name]; m != nil && m.Used < before {
			t.setMark(m.Producer, m.Sequence)
		}
	}
	t.record(&records.TopicEvent{Event: &records.TopicEvent_MarksExpired{MarksExpired: before}})
	t.oldestMark = t.findOldestMark()
}

func (t *core) findOldestMark() (oldest int64) {
	for _, m := range t.marks {
		oldest = millis.Earlier(oldest, m.Used)
	}
	return oldest
}
