package persistence

import (
	"cmp"
	"context"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/geminga-mq/geminga/internal/names"
)

// A Row belongs to a topic's table, which is in the order of its keys and is
// never replayed: it can be larger than memory. A nil Value deletes the row.
type Row struct{ Key, Value []byte }

func rowKey(topic names.Key, k []byte) key { return append(topicKey(spaceRows, topic), k...) }

func rowsSize(rows []Row) (size int) {
	for _, r := range rows {
		size += opOverhead + topicKeySize + len(r.Key) + len(r.Value)
	}
	return size
}

func encodeRows(b *builder, topic names.Key, rows []Row) {
	for _, r := range rows {
		if r.Value == nil {
			b.delete(rowKey(topic, r.Key))
		} else {
			b.set(rowKey(topic, r.Key), r.Value)
		}
	}
}

// Row returns a row's value, or nil if there is none. It waits for the disk.
func (r *Reader) Row(k []byte) ([]byte, error) {
	value, err := r.store.get(rowKey(r.topic, k))
	if err != nil {
		return nil, fmt.Errorf("read a row of topic %d: %w", r.topic.Incarnation, err)
	}
	return value, nil
}

// Rows visits the rows from from up to end, which are only lent. It waits for the disk.
func (r *Reader) Rows(ctx context.Context, from, end []byte, visit func(Row) (more bool)) error {
	err := r.store.scan(rowKey(r.topic, from), rowKey(r.topic, end), func(k, value []byte) error {
		if !visit(Row{k[topicKeySize:], value}) {
			return errEnough
		}
		return ctx.Err()
	})
	if err != nil {
		return fmt.Errorf("read the rows of topic %d: %w", r.topic.Incarnation, err)
	}
	return nil
}

// RowsBackwards is Rows from the last to the first.
func (r *Reader) RowsBackwards(ctx context.Context, from, end []byte, visit func(Row) (more bool)) error {
	it, err := r.store.db.NewIter(&pebble.IterOptions{LowerBound: rowKey(r.topic, from), UpperBound: rowKey(r.topic, end)})
	if err != nil {
		return err
	}
	for ok := it.Last(); ok && err == nil; ok = it.Prev() {
		var value []byte
		if value, err = it.ValueAndErr(); err != nil || !visit(Row{it.Key()[topicKeySize:], value}) {
			break
		}
		err = ctx.Err()
	}
	if err = cmp.Or(err, it.Close()); err != nil {
		return fmt.Errorf("read the rows of topic %d: %w", r.topic.Incarnation, nameDamage(err))
	}
	return nil
}
