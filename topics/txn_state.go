package topics

import (
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/geminga-mq/geminga/dispatchers"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/txn"
)

// txnState is what a topic stores of transactions. The zero value knows of none.
//
// Invariant: oldest is the open one whose first entry is lowest, or zero if none
// has entries; aborted holds only stored positions, and is nil if it has none.
type txnState struct {
	open   map[txn.ID]*share
	oldest dispatchers.OpenTxn
	// aborted is replaced and never changed, since dispatchers read it.
	aborted *roaring64.Bitmap
	// unsettled is by producer name, and has only names that have a mark.
	unsettled map[string]*unsettled
}

// A share is a topic's part in one transaction.
type share struct {
	deadline      int64 // Unix milliseconds
	sends         bool  // the transaction may send
	entries       roaring64.Bitmap
	subscriptions []uint64 // those that it may ack on
	producers     []string // those that have had a claim in it
}

func (s *txnState) apply(event *records.TopicTxnEvent, marks map[string]*records.ProducerMark) {
	id := txn.Of(event.Txn)
	switch e := event.Event.(type) {
	case *records.TopicTxnEvent_Enlisted:
		sh := s.share(id, e.Enlisted.Deadline)
		if e.Enlisted.Subscription == 0 {
			sh.sends = true
		} else {
			sh.subscriptions = append(sh.subscriptions, e.Enlisted.Subscription)
		}
	case *records.TopicTxnEvent_Written:
		s.open[id].entries.Add(e.Written)
		s.consider(id)
	case *records.TopicTxnEvent_Claimed:
		c := s.claim(id, e.Claimed.Producer)
		if c.reach.add(span{e.Claimed.First, e.Claimed.Reach}); !e.Claimed.Unfinished {
			c.sent.add(span{e.Claimed.First, e.Claimed.Last})
		}
	case *records.TopicTxnEvent_Settled:
		s.unsettled[e.Settled.Producer].settle(span{e.Settled.First, e.Settled.Reach})
		s.tidy(e.Settled.Producer)
	case *records.TopicTxnEvent_Concluded:
		s.releaseClaims(id, e.Concluded, marks)
		if entries := &s.open[id].entries; !e.Concluded && !entries.IsEmpty() {
			s.editAborted(func(aborted *roaring64.Bitmap) { aborted.Or(entries) })
		}
		if delete(s.open, id); s.oldest.Txn == id {
			s.oldest = dispatchers.OpenTxn{}
			for other := range s.open {
				s.consider(other)
			}
		}
	default:
		panic("a transaction's event of an unknown kind")
	}
}

func (s *txnState) share(id txn.ID, deadline int64) *share {
	if s.open == nil {
		s.open = map[txn.ID]*share{}
	}
	if s.open[id] == nil {
		s.open[id] = &share{deadline: deadline}
	}
	return s.open[id]
}

// consider makes a transaction the oldest, if it is.
func (s *txnState) consider(id txn.ID) {
	sh := s.open[id]
	if sh.entries.IsEmpty() {
		return
	}
	if first := entry.Position(sh.entries.Minimum()); s.oldest.Txn == (txn.ID{}) || first < s.oldest.First {
		s.oldest = dispatchers.OpenTxn{Txn: id, First: first}
	}
}

func (s *txnState) editAborted(edit func(*roaring64.Bitmap)) {
	aborted := roaring64.New()
	if s.aborted != nil {
		aborted = s.aborted.Clone()
	}
	edit(aborted)
	aborted.RunOptimize()
	if s.aborted = aborted; aborted.IsEmpty() {
		s.aborted = nil
	}
}

// trim forgets the aborted entries before first.
func (s *txnState) trim(first entry.Position) {
	if s.aborted != nil && s.aborted.Minimum() < uint64(first) {
		s.editAborted(func(aborted *roaring64.Bitmap) { aborted.RemoveRange(0, uint64(first)) })
	}
}

func (s *txnState) snapshot() *records.TopicTxns {
	if len(s.open) == 0 && s.aborted == nil && len(s.unsettled) == 0 {
		return nil
	}
	snap := &records.TopicTxns{Aborted: encodePositions(s.aborted), Unsettled: s.unsettledSnapshot()}
	for _, id := range txn.Sorted(s.open) {
		sh := s.open[id]
		snap.Open = append(snap.Open, &records.OpenTxn{
			Txn: id.Record(), Deadline: sh.deadline, Sends: sh.sends, Entries: encodePositions(&sh.entries), Subscriptions: sh.subscriptions,
		})
	}
	return snap
}

func encodePositions(set *roaring64.Bitmap) []byte {
	if set == nil || set.IsEmpty() {
		return nil
	}
	set = set.Clone()
	set.RunOptimize()
	data, err := set.ToBytes()
	if err != nil {
		panic(err)
	}
	return data
}

func (s *txnState) restore(snap *records.TopicTxns) error {
	if len(snap.GetAborted()) > 0 {
		s.aborted = roaring64.New()
		if err := s.aborted.UnmarshalBinary(snap.Aborted); err != nil {
			return fmt.Errorf("read the aborted entries: %w", err)
		}
	}
	for _, open := range snap.GetOpen() {
		id := txn.Of(open.Txn)
		sh := s.share(id, open.Deadline)
		sh.sends, sh.subscriptions = open.Sends, slices.Clone(open.Subscriptions)
		if len(open.Entries) > 0 {
			if err := sh.entries.UnmarshalBinary(open.Entries); err != nil {
				return fmt.Errorf("read the entries of transaction %s: %w", id, err)
			}
		}
		s.consider(id)
	}
	s.restoreUnsettled(snap.GetUnsettled())
	return nil
}
