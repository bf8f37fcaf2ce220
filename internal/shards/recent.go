package shards

// recentOverhead is about what an entry of recent costs besides its row, in bytes.
const recentOverhead = 64

// recent remembers the rows of the keys that were written last, so that a busy
// key's turn reads no disk. When the newer half fills, the older is dropped.
type recent struct {
	newer, older map[keyID][]byte
	bytes        int // of newer
}

// put takes a row, or nil for a key that has none. The halves hold about limit bytes together.
func (r *recent) put(id keyID, row []byte, limit int) {
	if before, ok := r.newer[id]; ok {
		r.bytes -= recentOverhead + len(before)
		delete(r.newer, id)
	}
	delete(r.older, id)
	size := recentOverhead + len(row)
	if size > limit/2 {
		return
	}
	if r.newer == nil || r.bytes+size > limit/2 {
		r.newer, r.older, r.bytes = map[keyID][]byte{}, r.newer, 0
	}
	r.newer[id], r.bytes = row, r.bytes+size
}

func (r *recent) get(id keyID) (row []byte, ok bool) {
	if row, ok = r.newer[id]; !ok {
		row, ok = r.older[id]
	}
	return row, ok
}
