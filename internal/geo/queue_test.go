package geo

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/entry"
)

// The model is the other cluster: a list, and a link that can lose the end of what is
// on it in either direction.
func TestAQueueAcksOnlyWhatTheOtherClusterHas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			q                              = queue{confirmed: entry.Earliest}
			wanted, link, stored, receipts []entry.ID
			added, credit                  int64
		)
		mark := func() entry.ID { return append([]entry.ID{entry.Earliest}, stored...)[len(stored)] }
		steps := map[string]func(*rapid.T){
			"deliver": func(t *rapid.T) {
				it := item{id: entry.ID{Ledger: 1 + added/3, Entry: added % 3}, wanted: rapid.Bool().Draw(t, "wanted"), credit: 1}
				if q.items, added = append(q.items, it), added+1; it.wanted {
					wanted = append(wanted, it.id)
				}
			},
			"send": func(*rapid.T) {
				if it := q.next(); it != nil {
					link = append(link, it.id)
				}
			},
			"store": func(*rapid.T) {
				if len(link) > 0 {
					require.Positive(t, link[0].Compare(mark()), "it has been sent twice")
					stored, receipts, link = append(stored, link[0]), append(receipts, link[0]), link[1:]
				}
			},
			"receipt": func(*rapid.T) {
				if len(receipts) > 0 {
					q.confirmed, receipts = receipts[0], receipts[1:]
				}
			},
			"reconnect": func(*rapid.T) { link, receipts, q.sent, q.confirmed = nil, nil, 0, mark() },
			"": func(*rapid.T) {
				s, found := q.settle()
				if credit += s.credit; found && len(stored) < len(wanted) {
					require.Negative(t, s.last.Compare(wanted[len(stored)]), "the ack passes an entry that is not stored")
				}
			},
		}
		t.Repeat(steps)
		for range added {
			for _, name := range []string{"send", "store", "receipt", ""} {
				steps[name](t)
			}
		}
		require.Equal(t, wanted, stored)
		require.Equal(t, added, credit)
	})
}
