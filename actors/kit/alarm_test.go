package kit_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
)

func TestAlarm(t *testing.T) {
	in := func(seconds time.Duration) time.Time { return time.Now().Add(seconds * time.Second) }
	for name, c := range map[string]struct {
		use   func(*kit.Host, *kit.Alarm)
		rings []any
	}{
		"the earliest setting stands": {
			func(_ *kit.Host, a *kit.Alarm) { a.Set(in(5)); a.Set(in(3)); a.Set(in(4)) },
			[]any{"3s"},
		},
		"a past time rings at once": {
			func(_ *kit.Host, a *kit.Alarm) { a.Set(in(-5)) },
			[]any{"0s"},
		},
		"it can be set again after ringing": {
			func(h *kit.Host, a *kit.Alarm) { a.Set(in(1)); h.After(2*time.Second, func() { a.Set(in(5)) }) },
			[]any{"1s", "7s"},
		},
		"clearing makes way for a later time": {
			func(_ *kit.Host, a *kit.Alarm) { a.Set(in(1)); a.Clear(); a.Set(in(9)) },
			[]any{"9s"},
		},
		"clearing silences a ring that is in the mailbox": {
			func(_ *kit.Host, a *kit.Alarm) { a.Set(in(1)); <-time.After(2 * time.Second); a.Clear(); a.Set(in(5)) },
			[]any{"7s"},
		},
		"it ends with its actor": {
			func(h *kit.Host, a *kit.Alarm) { a.Set(in(1)); crash(h) },
			nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			onStage(t, func(t *testing.T, s *stage) {
				start := time.Now()
				s.in(s.spawn(), func(h *kit.Host) {
					c.use(h, h.NewAlarm(func() { s.note(time.Since(start).String()) }))
				})

				pass(time.Hour)

				require.Equal(t, c.rings, s.read())
			})
		})
	}
}
