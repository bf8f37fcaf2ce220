package admin

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/names"
)

type internalStats struct {
	EntriesAdded  int64                  `json:"entriesAddedCounter"`
	Entries       int64                  `json:"numberOfEntries"`
	Size          int64                  `json:"totalSize"`
	OpenEntries   int64                  `json:"currentLedgerEntries"`
	OpenSize      int64                  `json:"currentLedgerSize"`
	LastConfirmed string                 `json:"lastConfirmedEntry"`
	State         string                 `json:"state"`
	Ledgers       []ledgerStats          `json:"ledgers"`
	Cursors       map[string]cursorStats `json:"cursors"`
	Compacted     ledgerStats            `json:"compactedLedger"`
}

type ledgerStats struct {
	ID        int64 `json:"ledgerId"`
	Entries   int64 `json:"entries"`
	Size      int64 `json:"size"`
	Offloaded bool  `json:"offloaded"`
}

type cursorStats struct {
	MarkDelete string   `json:"markDeletePosition"`
	Read       string   `json:"readPosition"`
	Acked      string   `json:"individuallyDeletedMessages"`
	Consumed   int64    `json:"messagesConsumedCounter"`
	Properties struct{} `json:"properties"`
}

type partitionedInternalStats struct {
	Metadata   partitionsData `json:"metadata"`
	Partitions map[string]any `json:"partitions"`
}

func (s *server) partitionedInternalStats(r *http.Request, name names.Topic) (any, error) {
	partitions, err := s.partitionsOf(name)
	if err != nil {
		return nil, err
	}
	each := make([]any, len(partitions))
	err = broker.Each(partitions, func(i int, partition names.Topic) (err error) {
		each[i], err = s.internalStats(r, partition)
		return err
	})
	all := partitionedInternalStats{Metadata: partitionsData{Partitions: len(each)}, Partitions: map[string]any{}}
	for i, one := range each {
		all.Partitions[partitions[i].String()] = one
	}
	return all, err
}

func (s *server) internalStats(r *http.Request, name names.Topic) (any, error) {
	d, err := s.Broker.Describe(r.Context(), name)
	if err != nil {
		return nil, err
	}
	stats := internalStats{
		EntriesAdded: d.Added, LastConfirmed: d.Last.String(), State: "ClosedLedger",
		Ledgers: []ledgerStats{}, Cursors: map[string]cursorStats{}, Compacted: ledgerStats{-1, -1, -1, false},
	}
	if c := d.Compaction; c != nil {
		stats.Compacted = ledgerStats{ID: c.Horizon.Ledger, Entries: c.Entries, Size: c.Size}
	}
	stats.Entries, stats.Size = stored(d.Ledgers)
	for _, l := range d.Ledgers {
		stats.Ledgers = append(stats.Ledgers, ledgerStats{l.ID, l.Entries, l.Size, l.Archived})
		if !l.Closed {
			stats.OpenEntries, stats.OpenSize, stats.State = l.Entries, l.Size, "LedgerOpened"
		}
	}
	if d.Terminated {
		stats.State = "Terminated"
	}
	for i, sub := range d.Subscriptions {
		cursor := d.Dispatchers[i]
		runs := make([]string, len(cursor.AckedRuns))
		for j, run := range cursor.AckedRuns {
			runs[j] = fmt.Sprintf("(%s..%s]", run.After, run.Last)
		}
		stats.Cursors[sub.Name] = cursorStats{
			MarkDelete: cursor.MarkDelete.String(), Read: cursor.Read.String(),
			Acked: "[" + strings.Join(runs, ",") + "]", Consumed: cursor.Consumed,
		}
	}
	return stats, nil
}
