package crash

import (
	"cmp"
	"sync"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/assert"
)

type id struct{ ledger, entry, index int64 }

func idOf(m pulsar.MessageID) id { return id{m.LedgerID(), m.EntryID(), int64(m.BatchIdx())} }

func (a id) after(b id) bool {
	return cmp.Or(cmp.Compare(a.ledger, b.ledger), cmp.Compare(a.entry, b.entry), cmp.Compare(a.index, b.index)) > 0
}

// A history is what the node has told its clients before its crashes.
type history struct {
	t            *testing.T
	deduplicated bool

	mu       sync.Mutex
	frozen   bool          // a crash is coming, so what the node says counts no more
	payloads map[id]string // of every id in a receipt or a delivery
	ids      map[string]id
	highest  id
	sent     map[string]bool // payloads with a receipt
	senders  map[string]*sender
	acks     map[string]*acks
}

type sender struct {
	next int64 // the first sequence number without a receipt
	last id
}

type acks struct {
	// A crash may or may not keep an ack that is in doubt.
	inDoubt, confirmed map[id]bool
	receipts           int // since the last crash
}

func newHistory(t *testing.T, deduplicated bool) *history {
	h := &history{
		t: t, deduplicated: deduplicated, payloads: map[id]string{}, ids: map[string]id{},
		sent: map[string]bool{}, senders: map[string]*sender{}, acks: map[string]*acks{},
	}
	for _, name := range producers {
		h.senders[name] = &sender{}
	}
	for name := range subscriptions {
		h.acks[name] = &acks{inDoubt: map[id]bool{}, confirmed: map[id]bool{}}
	}
	return h
}

// note runs fn under the lock and reports true, unless the history is frozen.
func (h *history) note(fn func()) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.frozen {
		return false
	}
	fn()
	return true
}

// stored takes the node's word that it has a payload under an id.
func (h *history) stored(at id, payload string) {
	if known, ok := h.payloads[at]; ok {
		assert.Equal(h.t, known, payload, "id %v is used twice", at)
	}
	if known, ok := h.ids[payload]; ok && h.deduplicated {
		assert.Equal(h.t, known, at, "%s is stored twice", payload)
	}
	h.payloads[at], h.ids[payload] = payload, at
	if at.after(h.highest) {
		h.highest = at
	}
}

func (h *history) receipt(producer string, sequence int64, payload string, at id) {
	s := h.senders[producer]
	assert.Equal(h.t, s.next, sequence, "%s gets its receipts out of order", producer)
	s.next, h.sent[payload] = sequence+1, true
	if duplicate := at.ledger < 0; duplicate {
		assert.True(h.t, h.deduplicated, "%s is taken for a duplicate", payload)
		return
	}
	assert.True(h.t, at.after(s.last), "%s has id %v, after %v", payload, at, s.last)
	s.last = at
	h.stored(at, payload)
}
