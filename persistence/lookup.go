package persistence

import (
	"cmp"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

// Lookup is Row for many keys, and costs less if they ascend. It lends visit each
// value in turn. It waits for the disk.
func (r *Reader) Lookup(keys [][]byte, visit func(value []byte) (more bool)) error {
	it, err := r.store.db.NewIter(&pebble.IterOptions{LowerBound: topicKey(spaceRows, r.topic), UpperBound: topicEnd(spaceRows, r.topic)})
	if err != nil {
		return fmt.Errorf("read the rows of topic %d: %w", r.topic.Incarnation, err)
	}
	for _, k := range keys {
		var value []byte
		// A whole key is its own prefix, so this finds that key or none.
		if it.SeekPrefixGE(rowKey(r.topic, k)) {
			value, err = it.ValueAndErr()
		}
		if err = cmp.Or(err, it.Error()); err != nil || !visit(value) {
			break
		}
	}
	if err = cmp.Or(err, it.Close()); err != nil {
		return fmt.Errorf("read the rows of topic %d: %w", r.topic.Incarnation, nameDamage(err))
	}
	return nil
}
