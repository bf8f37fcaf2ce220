package importer

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
)

func compareIDs(a, b entry.ID) int {
	return cmp.Or(cmp.Compare(a.Ledger, b.Ledger), cmp.Compare(a.Entry, b.Entry))
}

func after(a, b entry.ID) bool { return compareIDs(a, b) > 0 }

func parseID(text string) (entry.ID, error) {
	first, second, _ := strings.Cut(text, ":")
	ledger, badLedger := strconv.ParseInt(first, 10, 64)
	index, badEntry := strconv.ParseInt(second, 10, 64)
	if badLedger != nil || badEntry != nil {
		return entry.Earliest, fmt.Errorf("a position is %.60q: want ledger:entry", text)
	}
	return entry.ID{Ledger: ledger, Entry: index}, nil
}

// A span is the entries after one, up to another.
type span struct{ after, last entry.ID }

// A cursor is what a subscription has acked. Invariant: the spans ascend in both
// fields, and the first begins before every entry.
type cursor []span

var spanText = regexp.MustCompile(`\((-?\d+:-?\d+)(?:\.\.|‥)(-?\d+:-?\d+)\]`)

// parseCursor reads a mark, and ranges such as "[(3:1..3:4], (3:7..5:0]]". Some versions
// of Pulsar print one character for the two dots.
func parseCursor(markDelete, ranges string) (cursor, error) {
	mark, err := parseID(markDelete)
	if err != nil {
		return nil, err
	}
	if strings.Trim(spanText.ReplaceAllString(ranges, ""), "[], ") != "" {
		return nil, fmt.Errorf("acked ranges are %.80q: want a list such as [(3:1..3:4]]", ranges)
	}
	var spans []span
	for _, match := range spanText.FindAllStringSubmatch(ranges, -1) {
		from, badFrom := parseID(match[1])
		to, badTo := parseID(match[2])
		if err := cmp.Or(badFrom, badTo); err != nil {
			return nil, err
		}
		spans = append(spans, span{from, to})
	}
	slices.SortFunc(spans, func(a, b span) int { return compareIDs(a.after, b.after) })
	c := cursor{{entry.Earliest, mark}}
	for _, s := range spans {
		switch tail := &c[len(c)-1]; {
		case !after(s.last, tail.last) || !after(s.last, s.after):
		case after(s.after, tail.last):
			c = append(c, s)
		default:
			tail.last = s.last
		}
	}
	return c, nil
}

// mark is the last of the entries that are acked with none missing before.
func (c cursor) mark() entry.ID { return c[0].last }

// end is the last entry that is acked.
func (c cursor) end() entry.ID { return c[len(c)-1].last }

func (c cursor) has(id entry.ID) bool {
	i := sort.Search(len(c), func(i int) bool { return !after(id, c[i].last) })
	return i == 0 || i < len(c) && after(id, c[i].after)
}

// A log is what a partition's internal stats say.
type log struct {
	// last is the last entry ever stored, and entry.Earliest if there was none.
	last entry.ID
	// firstLedger is the oldest that is kept, if there are entries.
	firstLedger   int64
	ledgers       []ledger
	entries, size int64
	compacted     bool
	terminated    bool
	cursors       map[string]cursorStats
}

type ledger struct{ LedgerID, Entries int64 }

// holds reports whether an entry is stored. Pulsar does not count those of its open ledger.
func (l log) holds(id entry.ID) bool {
	return l.entries > 0 && slices.ContainsFunc(l.ledgers, func(in ledger) bool {
		return in.LedgerID == id.Ledger && (id.Entry < in.Entries || id.Ledger == l.last.Ledger && id.Entry <= l.last.Entry)
	})
}

// mayHaveTrimmed reports whether an entry that is not stored can have been. Ledgers go oldest first.
func (l log) mayHaveTrimmed(id entry.ID) bool {
	return (l.last == entry.Earliest || !after(id, l.last)) && (l.entries == 0 || id.Ledger < l.firstLedger)
}

type cursorStats struct {
	MarkDelete string `json:"markDeletePosition"`
	Acked      string `json:"individuallyDeletedMessages"`
}

// readLog takes a partition that does not exist for an empty one, since Pulsar
// creates each on its first use.
func readLog(ctx context.Context, from side, name names.Topic) (log, error) {
	stats := struct {
		NumberOfEntries, TotalSize int64
		LastConfirmedEntry, State  string
		Ledgers                    []ledger
		CompactedLedger            ledger
		Cursors                    map[string]cursorStats
	}{LastConfirmedEntry: entry.Earliest.String()}
	if err := getIfAny(ctx, from, topicPath(name)+"/internalStats", &stats); err != nil {
		return log{}, err
	}
	last, err := parseID(stats.LastConfirmedEntry)
	l := log{
		last: last, entries: stats.NumberOfEntries, size: stats.TotalSize, cursors: stats.Cursors, ledgers: stats.Ledgers,
		compacted: stats.CompactedLedger.Entries > 0, terminated: stats.State == "Terminated",
	}
	if len(stats.Ledgers) > 0 {
		l.firstLedger = stats.Ledgers[0].LedgerID
	}
	if last.Entry < 0 { // It is the start of a ledger that is still empty.
		l.last = entry.Earliest
		for _, closed := range stats.Ledgers {
			if closed.Entries > 0 {
				l.last = entry.ID{Ledger: closed.LedgerID, Entry: closed.Entries - 1}
			}
		}
	}
	return l, err
}

// decodeCursors undoes Pulsar's encoding of cursors' names as in a URL's query. It leaves
// them if that explains fewer of the subscriptions, as when the source is a node.
func (l *log) decodeCursors(subscriptions []string) {
	decoded := map[string]cursorStats{}
	for key, stats := range l.cursors {
		if name, err := url.QueryUnescape(key); err == nil {
			decoded[name] = stats
		}
	}
	explained := func(cursors map[string]cursorStats) (n int) {
		for _, name := range subscriptions {
			if _, ok := cursors[name]; ok {
				n++
			}
		}
		return n
	}
	if explained(decoded) > explained(l.cursors) {
		l.cursors = decoded
	}
}

func (l log) cursor(subscription string) (cursor, error) {
	stats, ok := l.cursors[subscription]
	if !ok {
		return nil, again("subscription %q has no cursor", subscription)
	}
	return parseCursor(stats.MarkDelete, stats.Acked)
}
