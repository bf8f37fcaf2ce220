package catalog

import (
	"iter"
	"strings"

	"github.com/google/btree"
)

const degree = 16

// A table holds records in the order of their names. A clone shares all that
// neither copy has changed, so a new View costs little however large it is.
type table[R interface{ GetName() string }] struct{ rows *btree.BTreeG[row[R]] }

type row[R any] struct {
	name   string
	record R
}

func newTable[R interface{ GetName() string }]() table[R] {
	return table[R]{btree.NewG(degree, func(a, b row[R]) bool { return a.name < b.name })}
}

func (t table[R]) clone() table[R] { return table[R]{t.rows.Clone()} }
func (t table[R]) len() int        { return t.rows.Len() }
func (t table[R]) put(record R)    { t.rows.ReplaceOrInsert(row[R]{record.GetName(), record}) }

// get returns the zero R if there is no such record; so does remove.
func (t table[R]) get(name string) R {
	found, _ := t.rows.Get(row[R]{name: name})
	return found.record
}

func (t table[R]) remove(name string) R {
	removed, _ := t.rows.Delete(row[R]{name: name})
	return removed.record
}

// under yields the records whose names begin with prefix.
func (t table[R]) under(prefix string) iter.Seq[R] {
	return func(yield func(R) bool) {
		t.rows.AscendGreaterOrEqual(row[R]{name: prefix}, func(r row[R]) bool {
			return strings.HasPrefix(r.name, prefix) && yield(r.record)
		})
	}
}

func (t table[R]) anyUnder(prefix string) bool {
	for range t.under(prefix) {
		return true
	}
	return false
}

// names lists all in order.
func (t table[R]) names() (list []string) {
	for record := range t.under("") {
		list = append(list, record.GetName())
	}
	return list
}
