package topics

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/session"
)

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
