package topics

import (
	"sort"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/millis"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

// maxArchivePause is where the wait after a failed upload stops growing.
const maxArchivePause = time.Minute

// Offload moves the closed ledgers before that of Before to the archive, whatever
// the policies say. It does not wait for that.
type Offload struct{ Before entry.ID }

// ArchiveSettings say where a node's archive is, if it has one, and when ledgers
// move there unless a policy says otherwise.
type ArchiveSettings struct {
	Place policy.ArchivePlace
	Rule  policy.OffloadRule
}

// ArchiveStats say how far a topic's ledgers have moved.
type ArchiveStats struct {
	// Asked says that there has been an Offload, and Running that the last is not done.
	Asked, Running bool
	Failure        string
	// FirstLocal is the place after the archived entries.
	FirstLocal entry.ID
}

// An uploader is what a topic remembers of its archiving in one life. Ledgers move
// in order, one segment at a time.
type uploader struct {
	rule policy.OffloadRule
	busy bool
	// tidied says that no orphan is left of an earlier life, or of a failed upload.
	tidied bool
}

// uploaded answers an upload.
type uploaded struct {
	from    entry.Position
	segment persistence.Segment
	err     error
}

func (t *core) archives() bool { return t.Archive.Place.Kind != "" && t.persistent() }

// unarchived returns the position of the first stored entry that is not in the archive.
func (s *state) unarchived() entry.Position {
	return max(entry.Position(s.archiving.GetEnd()), s.index.First())
}

// ledgerAt returns the index of the first ledger that ends after p, or else their number.
func (s *state) ledgerAt(p entry.Position) int {
	return sort.Search(len(s.ledgers), func(i int) bool { return s.index.EndOf(i) > p })
}

func (s *state) applyArchiving(a *records.Archiving) {
	for i := s.ledgerAt(s.unarchived()); i < len(s.ledgers) && s.index.EndOf(i) <= entry.Position(a.End); i++ {
		s.ledgers[i].archived = a.At
	}
	s.archiving = a
}

// changeArchiving records a changed copy of the state, and returns its part of the write.
func (t *core) changeArchiving(change func(*records.Archiving)) *persistence.ArchiveWrite {
	old := t.archiving
	a := &records.Archiving{
		End: old.GetEnd(), Evicted: old.GetEvicted(), At: old.GetAt(),
		Failure: old.GetFailure(), FailingSince: old.GetFailingSince(), RetryAt: old.GetRetryAt(),
	}
	if old != nil {
		a.Target = old.Target
	}
	change(a)
	t.record(&records.TopicEvent{Event: &records.TopicEvent_Archiving{Archiving: a}})
	if t.next.archive == nil {
		t.next.archive = &persistence.ArchiveWrite{}
	}
	return t.next.archive
}

func (t *core) offload(msg Offload, sender kit.PID) *fault.Error {
	switch stats := t.archiveStats(); {
	case !t.persistent():
		return t.errNotPersistent("offload")
	case !t.archives():
		return fault.New(fault.NotAllowed, "node %s has no archive; set archive.kind", t.Node)
	case stats.Running && stats.Failure == "":
		return fault.New(fault.InUse, "%s is being offloaded; wait for that to end", t.ref.Name)
	}
	p, _ := t.index.Resolve(msg.Before)
	n := t.ledgerAt(p)
	if n == len(t.ledgers) && t.open() != nil {
		n--
	}
	var target uint64
	if n > 0 {
		target = uint64(t.index.EndOf(n - 1))
	}
	t.changeArchiving(func(a *records.Archiving) { a.Target, a.Failure, a.FailingSince, a.RetryAt = &target, "", 0, 0 })
	t.answer(sender, kit.Done{})
	return nil
}

// uploadDue returns when the next segment is to move, in Unix milliseconds; 0 if never.
func (t *core) uploadDue() int64 {
	if !t.archives() || t.uploader.busy {
		return 0
	}
	from, rule := t.unarchived(), t.uploader.rule
	i := t.ledgerAt(from)
	if i == len(t.ledgers) || !t.ledgers[i].closed || t.index.EndOf(i) > t.durable.Ledgers.End {
		return 0
	}
	soonest := max(t.archiving.GetRetryAt(), 1)
	switch begun := from > t.index.Starts[i].First; {
	case begun, uint64(from) < t.archiving.GetTarget(), rule.Size >= 0 && outweigh(t.ledgers[i:], rule.Size):
		return soonest
	case rule.Age >= 0:
		return max(soonest, t.ledgers[i].lastAppend+rule.Age.Milliseconds())
	}
	return 0
}

func outweigh(ledgers []ledger, size int64) bool {
	for i := 0; i < len(ledgers) && size >= 0; i++ {
		size -= ledgers[i].size
	}
	return size < 0
}

// evictionDue returns which ledger is the next to lose its local copy, and when; 0 if never.
func (t *core) evictionDue() (i int, at int64) {
	if !t.archives() || t.uploader.rule.Lag < 0 {
		return 0, 0
	}
	if i = t.ledgerAt(entry.Position(t.archiving.GetEvicted())); i == len(t.ledgers) || t.ledgers[i].archived == 0 {
		return 0, 0
	}
	return i, t.ledgers[i].archived + t.uploader.rule.Lag.Milliseconds()
}

func (t *core) archiveDue() int64 {
	_, at := t.evictionDue()
	return millis.Earlier(at, t.uploadDue())
}

func (t *core) archiveIfDue() {
	now := t.now.UnixMilli()
	for i, at := t.evictionDue(); at != 0 && at <= now; i, at = t.evictionDue() {
		end := t.index.EndOf(i)
		t.changeArchiving(func(a *records.Archiving) { a.Evicted = uint64(end) }).EvictBefore = end
	}
	if at := t.uploadDue(); at == 0 || at > now {
		return
	}
	from := t.unarchived()
	if err := policy.Offload.In(t.policies).Check(t.Archive.Place); err != nil {
		t.uploadFailed(err)
		return
	}
	t.uploader.busy = true
	t.do(upload{from, t.index.EndOf(t.ledgerAt(from))})
}

// uploaded records a segment only if it begins where the archived entries end.
// So one that begins earlier, and is not recorded, never will be.
func (t *core) uploaded(u uploaded) {
	t.uploader.busy = false
	switch {
	case t.retirement != nil:
	case u.from != t.unarchived(): // Its ledger has been trimmed meanwhile.
		t.then(func() { t.do(tidy{}) })
	case u.err != nil:
		t.uploader.tidied = false
		t.uploadFailed(u.err)
	default:
		w := t.changeArchiving(func(a *records.Archiving) {
			a.End, a.At, a.Failure, a.FailingSince, a.RetryAt = uint64(u.segment.Last+1), t.now.UnixMilli(), "", 0, 0
		})
		if w.Stored = append(w.Stored, u.segment); !t.uploader.tidied {
			t.uploader.tidied = true
			t.then(func() { t.do(tidy{}) })
		}
	}
}

// uploadFailed waits as long again as uploads have been failing.
func (t *core) uploadFailed(cause error) {
	now := t.now.UnixMilli()
	t.changeArchiving(func(a *records.Archiving) {
		a.Failure, a.FailingSince = cause.Error(), millis.Earlier(a.FailingSince, now)
		a.RetryAt = now + min(max(now-a.FailingSince, t.SweepInterval.Milliseconds(), 1), maxArchivePause.Milliseconds())
	})
}

// dropSegments comes before the oldest ledgers are trimmed.
func (t *core) dropSegments(ledgers int) {
	if ledgers == 0 || t.archiving == nil && !t.archives() {
		return
	}
	if t.next.archive == nil {
		t.next.archive = &persistence.ArchiveWrite{}
	}
	if t.unarchived() > t.index.First() {
		t.next.archive.DropBefore = t.index.EndOf(ledgers - 1)
		t.then(func() { t.do(tidy{}) })
	}
}

func (t *core) archiveStats() ArchiveStats {
	a, from := t.archiving, t.unarchived()
	stats := ArchiveStats{Asked: a != nil && a.Target != nil, Running: uint64(from) < a.GetTarget(), FirstLocal: t.index.At(from)}
	// Once nothing waits to move, a failure is history.
	if t.uploader.busy || t.uploadDue() != 0 {
		stats.Failure = a.GetFailure()
	}
	return stats
}
