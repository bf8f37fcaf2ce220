package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/geminga-mq/geminga/internal/entry"
)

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
	slices.SortFunc(spans, func(a, b span) int { return a.after.Compare(b.after) })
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
