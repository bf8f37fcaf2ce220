package dispatchers

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"
	"github.com/twmb/murmur3"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/session"
)

// A command parses the arguments of one line of a script.
type command struct {
	t *testing.T
	*datadriven.TestData
}

func (c command) word() string { return c.CmdArgs[0].Key }

func (c command) session() session.Session { return session.Session{Conn: kit.PID{ID: c.word()}} }

func (c command) text(key, otherwise string) string {
	c.MaybeScanArgs(c.t, key, &otherwise)
	return otherwise
}

func (c command) number(key string, otherwise int64) int64 {
	c.MaybeScanArgs(c.t, key, &otherwise)
	return otherwise
}

func (c command) list(key string) (list []int) {
	c.MaybeScanArgs(c.t, key, &list)
	return list
}

func (c command) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	require.NoError(c.t, err)
	return d
}

// numbers returns the arguments that are bare numbers.
func (c command) numbers() (numbers []int64) {
	for _, arg := range c.CmdArgs {
		if n, err := strconv.ParseInt(arg.Key, 10, 64); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func (c command) ids() (ids []entry.ID) {
	for _, n := range c.numbers() {
		ids = append(ids, idOf(entry.Position(n)))
	}
	return ids
}

func (c command) left() (set entry.AckSet) {
	for _, i := range c.list("left") {
		for len(set) <= i/64 {
			set = append(set, 0)
		}
		set[i/64] |= 1 << (i % 64)
	}
	return set
}

func (c command) window() int64 { return c.number("window", 1000) * entryCost }

func (c command) epoch() *uint64 {
	if !c.HasArg("epoch") {
		return nil
	}
	return new(uint64(c.number("epoch", 0)))
}

func (c command) consumer(kind Type) Consumer {
	spec := Consumer{
		Session: c.session(), Client: session.Client{Name: c.text("name", c.word())},
		Mode:     Mode{Type: Type(c.text("type", string(kind))), Sticky: c.HasArg("ranges"), OutOfOrder: c.HasArg("out-of-order")},
		Priority: int32(c.number("priority", 0)), Epoch: c.epoch(), Window: c.window(),
	}
	ranges, _ := c.Arg("ranges")
	for _, text := range ranges.Vals {
		var r SlotRange
		_, err := fmt.Sscanf(text, "%d-%d", &r.First, &r.Last)
		require.NoError(c.t, err)
		spec.Ranges = append(spec.Ranges, r)
	}
	return spec
}

func (c command) headers(now time.Time) (headers []entry.Header) {
	h := entry.Header{Messages: int32(c.number("batch", 1))}
	if c.HasArg("delay") {
		h.DeliverAt = now.Add(c.duration(c.text("delay", ""))).UnixMilli() - 1 // That millisecond ends with the delay.
	}
	if chunk := c.list("chunk"); chunk != nil {
		h.Chunk = entry.Chunk{Message: uint64(chunk[0]), Index: int32(chunk[1]), Count: int32(chunk[2])}
	}
	hashes := c.list("slots")
	keys, _ := c.Arg("keys")
	for _, key := range keys.Vals {
		hashes = append(hashes, int(murmur3.StringSum32(key)&0x7fffffff))
	}
	if hashes == nil {
		hashes = make([]int, c.number("n", 1))
	}
	for _, hash := range hashes {
		h.KeyHash = uint32(hash)
		headers = append(headers, h)
	}
	return headers
}
