package topics

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/session"
)

func TestIdlersKeepTheLastUsedThatFit(t *testing.T) {
	const limit = 10
	rapid.Check(t, func(t *rapid.T) {
		idlers, seats := NewIdlers(limit), make([]seat, 6)
		for i := range seats {
			seats[i].topic.ID = strconv.Itoa(i)
		}
		var order []kit.PID
		costs := map[kit.PID]int64{}
		sum := func() (total int64) {
			for _, pid := range order {
				total += costs[pid]
			}
			return total
		}
		t.Repeat(map[string]func(*rapid.T){"sit": func(t *rapid.T) {
			s, cost := &seats[rapid.IntRange(0, len(seats)-1).Draw(t, "topic")], rapid.Int64Range(0, limit+1).Draw(t, "cost")
			order = slices.DeleteFunc(order, func(pid kit.PID) bool { return pid == s.topic })
			var out []kit.PID
			if costs[s.topic] = cost; cost > 0 {
				for order = append(order, s.topic); sum() > limit && len(order) > 1; order = order[1:] {
					out = append(out, order[0])
				}
			}
			require.Equal(t, out, idlers.sit(s, cost))
			require.Equal(t, sum(), idlers.cost)
		}})
	})
}

func TestOnlyATopicThatNoOneNeedsMakesRoom(t *testing.T) {
	asker := kit.PID{ID: "asker"}
	use := func(c *core) { c.handle(Describe{}, asker, epoch) }
	for name, tc := range map[string]struct {
		before, after func(*core)
		stops         bool
	}{
		"idle":            {before: use, stops: true},
		"not yet asked":   {},
		"used since":      {before: use, after: use},
		"with a producer": {before: func(c *core) { c.handle(Attach{Session: session.Session{Conn: asker}, Access: Shared}, asker, epoch) }},
		"with a reader that has sought": {before: func(c *core) {
			use(c)
			c.subscriptions.add(&subscription{id: firstVolatileID, heard: true, keepUntil: epoch.Add(time.Minute)})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, testSettings(), names.Persistent, func(any) {})
			r.start()
			if tc.before != nil {
				tc.before(r.core)
			}
			r.core.handle(crowdedOut{}, kit.PID{}, epoch)
			if tc.after != nil {
				tc.after(r.core)
			}
			r.core.tick(epoch)
			require.Equal(t, tc.stops, r.core.retirement != nil)
		})
	}
}
