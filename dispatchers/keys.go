package dispatchers

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/geminga-mq/geminga/internal/entry"
)

// keys keeps order per key under Key_Shared. When a slot moves, its new owner
// gets nothing of it until the old one has acked or given up what it holds.
// Only that slot waits.
type keys struct {
	holders map[slot]holder
	blocked map[slot]*roaring64.Bitmap // waiting for the slot's holder
	unowned roaring64.Bitmap           // waiting for a sticky consumer
}

// A holder is the one consumer that has unacked entries of a slot.
type holder struct {
	consumer *consumer
	entries  int
}

func (k *keys) heldByOther(s slot, c *consumer) bool {
	h, held := k.holders[s]
	return held && h.consumer != c
}

func (k *keys) hold(s slot, c *consumer) {
	if k.holders == nil {
		k.holders = map[slot]holder{}
	}
	k.holders[s] = holder{consumer: c, entries: k.holders[s].entries + 1}
}

// release undoes a hold, and returns the entries that this frees, or nil.
func (k *keys) release(s slot) *roaring64.Bitmap {
	h := k.holders[s]
	if h.entries--; h.entries > 0 {
		k.holders[s] = h
		return nil
	}
	freed := k.blocked[s]
	delete(k.holders, s)
	delete(k.blocked, s)
	return freed
}

func (k *keys) block(s slot, p entry.Position) {
	if k.blocked == nil {
		k.blocked = map[slot]*roaring64.Bitmap{}
	}
	if k.blocked[s] == nil {
		k.blocked[s] = roaring64.New()
	}
	k.blocked[s].Add(uint64(p))
}

// drain returns every entry that waits here, and forgets them.
func (k *keys) drain() *roaring64.Bitmap {
	all := k.unowned.Clone()
	for _, blocked := range k.blocked {
		all.Or(blocked)
	}
	k.unowned.Clear()
	clear(k.blocked)
	return all
}
