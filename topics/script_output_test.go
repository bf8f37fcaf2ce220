package topics

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/session"
)

// print leaves out watches, the cache and extents that follow no preview; the simulation judges those.
func (s *script) print(observed any) {
	line := func(who, text string) {
		if text != "" {
			fmt.Fprintf(&s.out, "%s: %s\n", who, text)
		}
	}
	switch e := observed.(type) {
	case commit:
		line("disk", commitText(e))
	case send:
		id, text := letterText(e.Message)
		line(who(session.Session{Conn: e.To, ID: id}), text)
	case forward:
		if p := s.pairs[e.subscription]; p != nil {
			if _, ok := e.message.(dispatchers.Extent); ok && s.previewing == p {
				s.previewing = nil
				line(p.sub.name, "may send")
			} else if _, ok := e.message.(dispatchers.Preview); ok {
				s.previewing = p
			}
			line(p.sub.name, forwardText(e.message))
		}
	case sought:
		line(e.seeker.ID, "done")
	case startActors:
		line(e.subscription.name, fmt.Sprintf("starts at %d", s.disk.floor(e.subscription.id, e.subscription.start)))
	case stopActors:
		line(s.pairs[e.subscription].sub.name, "stops")
	case search:
		line("topic", fmt.Sprintf("searches from %d up to %d", e.from, e.end))
	case fetch:
		line("topic", fmt.Sprintf("fetches %d", e.position))
	case describe:
		line(e.replyTo.ID, statsText(e.stats))
	case forget:
		line("topic", "is forgotten"+when(!e.replyTo.IsZero(), ", and answers"))
	case halt:
		line("topic", fmt.Sprintf("halts at %s", s.now.Sub(epoch))+when(!e.replyTo.IsZero(), ", and answers"))
	}
}

func when(condition bool, format string, args ...any) string {
	if !condition {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func who(s session.Session) string { return s.Conn.ID + when(s.ID > 0, "/%d", s.ID) }

// clock gives a time as the span since the script began.
func clock(ms int64) string {
	if ms == 0 || ms == math.MaxInt64 {
		return "never"
	}
	return time.UnixMilli(ms).Sub(epoch).String()
}

func letterText(msg any) (session.ID, string) {
	switch msg := msg.(type) {
	case Attached:
		text := "attached" + when(msg.Deduplicated, ", last sequence %d", msg.LastSequence)
		if msg.Epoch != nil {
			text += fmt.Sprintf(" in epoch %d", *msg.Epoch)
		}
		return msg.Session, text
	case Queued:
		return msg.Session, "queued"
	case Receipts:
		return msg.Session, fmt.Sprint("receipts ", msg.IDs)
	case session.Ended:
		return msg.Session, "ended"
	case session.Refused:
		return msg.Session, fmt.Sprintf("refused (%s%s): %s", msg.Err.Kind, when(!msg.Holder.IsZero(), ", by %s", msg.Holder.ID), msg.Err)
	case *fault.Error:
		return 0, fmt.Sprintf("error (%s): %s", msg.Kind, msg)
	case Tail:
		return 0, fmt.Sprintf("last=%s mark-delete=%s", msg.ID, msg.MarkDelete) +
			when(msg.BatchSize > 0, " batch=%d", msg.BatchSize) + when(msg.SoughtEnd, " sought-end")
	case Resting:
		return 0, "due " + clock(msg.Until)
	case kit.Done:
		return 0, "done"
	}
	return 0, fmt.Sprint(msg)
}

func forwardText(msg any) string {
	switch msg := msg.(type) {
	case dispatchers.Join:
		return "join " + who(msg.Consumer.Session)
	case dispatchers.Leave:
		return "leave " + who(msg.Session)
	case dispatchers.Seek:
		return fmt.Sprintf("seek to %d", msg.To) + when(msg.Left != nil, ", left %v", msg.Left)
	case dispatchers.Dismiss:
		return "dismiss"
	case dispatchers.Preview:
		return fmt.Sprintf("preview up to %d", msg.Extent.Ledgers.End)
	}
	return when(msg.(dispatchers.Extent).Terminated, "terminated")
}

func commitText(c commit) string {
	var parts []string
	for _, event := range c.events {
		parts = append(parts, eventText(event))
	}
	if before := c.stored.TrimDelaysBefore; before > 0 {
		parts = append(parts, "trim delays before "+clock(before))
	}
	for _, id := range c.stored.EraseStreams {
		parts = append(parts, fmt.Sprintf("erase cursor %d", id))
	}
	return strings.Join(parts, ", ")
}

func eventText(event *records.TopicEvent) string {
	switch e := event.Event.(type) {
	case *records.TopicEvent_LedgerOpened:
		return fmt.Sprintf("open ledger %d", e.LedgerOpened.Id)
	case *records.TopicEvent_LedgerClosed:
		return fmt.Sprintf("close ledger %d", e.LedgerClosed)
	case *records.TopicEvent_Appended:
		return fmt.Sprintf("append %d", e.Appended.Entries) + when(e.Appended.EarliestDue != 0, " due %s", clock(e.Appended.EarliestDue))
	case *records.TopicEvent_Trimmed:
		return fmt.Sprintf("trim %d", e.Trimmed)
	case *records.TopicEvent_Subscribed:
		return fmt.Sprintf("subscription %d is %s", e.Subscribed.Id, e.Subscribed.Name)
	case *records.TopicEvent_Unsubscribed:
		return fmt.Sprintf("unsubscribe %d", e.Unsubscribed)
	case *records.TopicEvent_EpochRaised:
		return fmt.Sprintf("epoch %d", e.EpochRaised)
	case *records.TopicEvent_Marked:
		return fmt.Sprintf("mark %s=%d", e.Marked.Producer, e.Marked.Sequence)
	case *records.TopicEvent_MarksExpired:
		return "expire marks before " + clock(e.MarksExpired)
	}
	return cmp.Or(when(event.GetDeleted(), "tombstone"), "terminate")
}

func statsText(stats Stats) string {
	text := fmt.Sprintf("added=%d last=%s producers=%d", stats.Added, stats.Last, len(stats.Producers)) +
		when(stats.Waiting > 0, " waiting=%d", stats.Waiting)
	for _, l := range stats.Ledgers {
		text += fmt.Sprintf("\n  ledger %d: entries=%d size=%d", l.ID, l.Entries, l.Size) + when(!l.Closed, " open")
	}
	for _, sub := range stats.Subscriptions {
		text += fmt.Sprintf("\n  %s: consumers=%d", sub.Name, sub.Consumers) + when(!sub.Durable, " reader")
	}
	return text
}
