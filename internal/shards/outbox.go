package shards

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/forward"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/work"
)

const (
	// maxSends is how many targets a shard sends to at once.
	maxSends = 64
	// A send is cut so that it is one request, which a target takes or refuses whole.
	sendMessages, sendBytes = 1024, 448 << 10
	// The pauses before a refused send is tried again, and a key that found no
	// room, in milliseconds.
	firstPause, lastPause, noRoomPause = 20, 1000, 2000
	// maxShown is how many blocked targets a Status names.
	maxShown = 16
)

// targetOf names the queue of a topic. A topic shares it with its first partition,
// which gets its messages if it turns out to have partitions. In two queues, a
// later number could get there first, and the earlier would be dropped.
func targetOf(topic string) string { return strings.TrimSuffix(topic, "-partition-0") }

// wholeOf returns the topic that a target is a partition of, or else the target.
func wholeOf(target string) string {
	name, err := names.ParseTopic(target)
	if err != nil {
		return target
	}
	whole, _ := name.Parent()
	return whole.String()
}

// A courier looks after a target while that has durable messages in the outbox.
//
// Invariant: it is in due, or in resting, or has a send under way.
type courier struct {
	target string
	// blocked is set if the last send was refused.
	blocked        *forward.Blockage
	pause, retryAt int64
}

// outboxIsFull stops all turns. Blocked targets have a box to themselves, which
// they can overfill only with what was committed before their first refusal.
// Each further topic could add as much again, so all but the worst share two boxes.
func (s *core) outboxIsFull() bool {
	all := s.outboxSize
	if !s.fills(all, 1) {
		return false
	}
	return s.fills(all.minus(s.blockedSize()), 1) || s.fills(all.minus(s.worst().volume), 2)
}

// A jam is what waits for the blocked targets of one topic, of which at is one.
type jam struct {
	topic string
	at    *courier
	volume
}

// worst returns the largest jam if the outbox has overfilled both its boxes. No
// partition of that topic then gets more, so it need not stop the others.
func (s *core) worst() (worst jam) {
	if !s.fills(s.outboxSize, 2) {
		return jam{}
	}
	share := func(j jam) float64 {
		return max(float64(j.messages)/float64(s.boxMessages), float64(j.bytes)/float64(s.boxBytes))
	}
	jams := map[string]jam{}
	for target, c := range s.blocked {
		topic := wholeOf(target)
		j := jam{topic, c, jams[topic].plus(s.outbox[target].volume)}
		if jams[topic] = j; cmp.Or(cmp.Compare(share(j), share(worst)), cmp.Compare(j.topic, worst.topic)) > 0 {
			worst = j
		}
	}
	return worst
}

func (l limits) fills(v volume, boxes int) bool {
	return v.messages >= boxes*l.boxMessages || v.bytes >= boxes*l.boxBytes
}

func (s *core) blockedSize() (sum volume) {
	for target := range s.blocked {
		sum = sum.plus(s.outbox[target].volume)
	}
	return sum
}

// noRoom returns a failure that holds a key, if those of its emits that are for
// blocked targets would fill their box, or if one is for the worst jam's topic.
func (s *core) noRoom(emits ...*work.Emit) *work.Failure {
	if len(s.blocked) == 0 {
		return nil
	}
	var (
		at    *courier
		more  volume
		worst = s.worst()
	)
	for _, e := range emits {
		if worst.at != nil && wholeOf(e.Topic) == worst.topic {
			return worst.at.noRoom()
		}
		if c := s.blocked[targetOf(e.Topic)]; c != nil {
			at, more = c, more.plus(volume{1, e.SizeVT()})
		}
	}
	if at == nil || !s.fills(more.plus(s.blockedSize()), 1) {
		return nil
	}
	return at.noRoom()
}

func (c *courier) noRoom() *work.Failure {
	cause := fmt.Sprintf("emit to %s: no more can wait in the outbox: %.800s", c.blocked.Topic, c.blocked.Cause)
	return &work.Failure{Cause: cause, Declined: true, RetryAfter: noRoomPause}
}

// release lets messages leave that are now durable. None may before: a turn that
// is run again can emit something else under the same numbers.
func (s *core) release(outgoing []*records.Outgoing) {
	for _, o := range outgoing {
		s.durable = max(s.durable, o.Number)
		if target := targetOf(o.Emit.Topic); s.couriers[target] == nil {
			s.couriers[target] = &courier{target: target}
			s.due = append(s.due, s.couriers[target])
		}
	}
}

func (s *core) startEmits() {
	s.resting = slices.DeleteFunc(s.resting, func(c *courier) bool {
		if c.retryAt <= s.now {
			s.due = append(s.due, c)
		}
		return c.retryAt <= s.now
	})
	for ; s.sends < maxSends && len(s.due) > 0; s.sends++ {
		c := s.due[0]
		s.due[0], s.due = nil, s.due[1:]
		queue, most := s.outbox[c.target].list, sendMessages
		if c.blocked != nil {
			most = 1 // That is enough to learn whether it still refuses.
		}
		n, size := 1, queue[0].SizeVT()
		for ; n < min(len(queue), most) && queue[n].Number <= s.durable; n++ {
			if size += queue[n].SizeVT(); size > sendBytes {
				break
			}
		}
		s.do(emit{slices.Clone(queue[:n])})
	}
}

// emitted takes the outcome of an emit.
func (s *core) emitted(outgoing []*records.Outgoing, refusal error, now int64) {
	s.now, s.sends = now, s.sends-1
	topic := outgoing[0].Emit.Topic
	c := s.couriers[targetOf(topic)]
	if refusal != nil {
		s.block(c, topic, refusal)
		return
	}
	c.blocked, c.pause = nil, 0
	delete(s.blocked, c.target)
	s.record(&records.ShardChange{Sent: []*records.Sent{{Target: c.target, Through: outgoing[len(outgoing)-1].Number}}})
	for _, o := range outgoing {
		s.deleteParts(o.Parts)
	}
	if rest := s.outbox[c.target]; rest != nil && rest.list[0].Number <= s.durable {
		s.due = append(s.due, c)
	} else {
		delete(s.couriers, c.target)
	}
}

func (s *core) block(c *courier, topic string, cause error) {
	if c.blocked == nil {
		c.blocked, s.blocked[c.target] = &forward.Blockage{Since: time.UnixMilli(s.now)}, c
	}
	c.blocked.Topic, c.blocked.Cause = topic, wayOut(topic, cause)
	// Most refusals pass by themselves, so the log hears only of one that lasts.
	if c.pause < lastPause && 2*c.pause >= lastPause {
		s.do(warn(*c.blocked))
	}
	c.pause = min(max(2*c.pause, firstPause), lastPause)
	c.retryAt, s.resting = s.now+c.pause, append(s.resting, c)
}

// blockages lists the targets that have been blocked the longest.
func (s *core) blockages() (list []Blocked) {
	couriers := slices.SortedFunc(maps.Values(s.blocked), func(a, b *courier) int {
		return cmp.Or(a.blocked.Since.Compare(b.blocked.Since), cmp.Compare(a.target, b.target))
	})
	for _, c := range couriers[:min(len(couriers), maxShown)] {
		list = append(list, Blocked{Blockage: *c.blocked, Waiting: s.outbox[c.target].messages})
	}
	return list
}
