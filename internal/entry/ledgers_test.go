package entry_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/entry"
)

// A history is the naive model: the id of every entry that a topic ever held.
type history struct {
	ids   []entry.ID
	first int // those before it are trimmed
}

func drawHistory(t *rapid.T) history {
	var h history
	var ledger int64
	for range rapid.IntRange(0, 4).Draw(t, "ledgers") {
		ledger += rapid.Int64Range(1, 3).Draw(t, "gap")
		for i := range rapid.Int64Range(1, 4).Draw(t, "entries") {
			h.ids = append(h.ids, entry.ID{Ledger: ledger, Entry: i})
		}
		if rapid.IntRange(0, 3).Draw(t, "trim") == 3 {
			h.first = len(h.ids)
		}
	}
	return h
}

func drawID(t *rapid.T) entry.ID {
	near := entry.ID{Ledger: rapid.Int64Range(-1, 13).Draw(t, "ledger"), Entry: rapid.Int64Range(-2, 5).Draw(t, "entry")}
	return rapid.SampledFrom([]entry.ID{near, near, near, entry.Earliest, entry.Latest}).Draw(t, "id")
}

func compare(a, b entry.ID) int {
	return cmp.Or(cmp.Compare(a.Ledger, b.Ledger), cmp.Compare(a.Entry, b.Entry))
}

func (h history) ledgers() entry.Ledgers {
	l := entry.Ledgers{End: entry.Position(len(h.ids))}
	for p, id := range h.ids {
		if p < h.first {
			l.Trimmed = id
		} else if id.Entry == 0 {
			l.Starts = append(l.Starts, entry.Start{Ledger: id.Ledger, First: entry.Position(p)})
		}
	}
	return l
}

func TestEveryStoredPositionHasItsID(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := drawHistory(t)
		l := h.ledgers()

		require.EqualValues(t, h.first, l.First())
		for p := l.First(); p < l.End; p++ {
			require.Equal(t, h.ids[p], l.ID(p))
			require.Equal(t, h.ids[p], l.At(p))
			require.Equal(t, h.ids[p], l.Before(p+1))
		}
	})
}

func TestResolveFindsTheFirstStoredEntryAtOrAfterAnID(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, id := drawHistory(t), drawID(t)
		want := h.first
		for want < len(h.ids) && compare(h.ids[want], id) < 0 {
			want++
		}

		got, exact := h.ledgers().Resolve(id)

		require.EqualValues(t, want, got)
		require.Equal(t, slices.Contains(h.ids[h.first:], id), exact)
	})
}

func TestAtTheEndResolvesToTheNextEntryInWhicheverLedger(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := drawHistory(t)
		before := h.ledgers()
		next := entry.ID{Ledger: 100}
		if len(before.Starts) > 0 && rapid.Bool().Draw(t, "same ledger") {
			next = h.ids[len(h.ids)-1]
			next.Entry++
		}
		h.ids = append(h.ids, next)

		for _, l := range []entry.Ledgers{before, h.ledgers()} {
			got, _ := l.Resolve(before.At(before.End))
			require.Equal(t, before.End, got)
		}
	})
}

func TestBeyondCountsTrimmedEntriesToo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, id := drawHistory(t), drawID(t)
		last := entry.ID{Ledger: 0, Entry: -1}
		if len(h.ids) > 0 {
			last = h.ids[len(h.ids)-1]
		}

		require.Equal(t, compare(id, last) > 0, h.ledgers().Beyond(id))
	})
}

func TestBeforeWhereNoStoredEntryPrecedes(t *testing.T) {
	trimmed := entry.ID{Ledger: 5, Entry: 2}
	whole := entry.Ledgers{Starts: []entry.Start{{Ledger: 5}}, End: 3}
	cut := entry.Ledgers{Starts: []entry.Start{{Ledger: 7, First: 3}}, End: 4, Trimmed: trimmed}
	for name, c := range map[string]struct {
		ledgers entry.Ledgers
		p       entry.Position
		want    string
	}{
		"new topic":          {entry.Ledgers{}, 0, "0:-1"},
		"first entry ever":   {whole, 0, "5:-1"},
		"past the end":       {whole, 9, "5:2"},
		"first stored entry": {cut, 3, "5:2"},
		"trimmed entry":      {cut, 1, "5:2"},
		"all trimmed":        {entry.Ledgers{End: 3, Trimmed: trimmed}, 3, "5:2"},
	} {
		require.Equal(t, c.want, c.ledgers.Before(c.p).String(), name)
	}
}
