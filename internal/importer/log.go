package importer

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/names"
)

func after(a, b entry.ID) bool { return a.Compare(b) > 0 }

func parseID(text string) (entry.ID, error) {
	first, second, _ := strings.Cut(text, ":")
	ledger, badLedger := strconv.ParseInt(first, 10, 64)
	index, badEntry := strconv.ParseInt(second, 10, 64)
	if badLedger != nil || badEntry != nil {
		return entry.Earliest, fmt.Errorf("a position is %.60q: want ledger:entry", text)
	}
	return entry.ID{Ledger: ledger, Entry: index}, nil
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
