package kit_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
)

func TestAskReturnsTheFirstAnswer(t *testing.T) {
	for name, serve := range map[string]func(*kit.Host){
		"at once":        func(h *kit.Host) { h.Reply(42) },
		"of two":         func(h *kit.Host) { h.Reply(42); h.Reply(43) },
		"before a crash": func(h *kit.Host) { h.Reply(42); crash(h) },
		"later": func(h *kit.Host) {
			asker := h.Sender()
			h.After(time.Minute, func() { h.Send(asker, 42) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			onStage(t, func(t *testing.T, s *stage) {
				got, err := kit.Ask[int](t.Context(), s.System, s.spawn().PID(), serve)

				require.NoError(t, err)
				require.Equal(t, 42, got)
			})
		})
	}
}

func TestAskFails(t *testing.T) {
	for name, c := range map[string]struct {
		serve func(*kit.Host)
		kind  fault.Kind
		text  string
	}{
		"refusal":    {func(h *kit.Host) { h.Reply(fault.New(fault.InUse, "busy")) }, fault.InUse, "busy"},
		"wrong type": {func(h *kit.Host) { h.Reply("42") }, fault.Internal, "string in place of int"},
		"crash":      {crash, fault.Unavailable, "not running"},
		"stop":       {(*kit.Host).Stop, fault.Unavailable, "not running"},
		"silence":    {func(*kit.Host) {}, fault.Unavailable, "no answer in time"},
	} {
		t.Run(name, func(t *testing.T) {
			onStage(t, func(t *testing.T, s *stage) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()

				_, err := kit.Ask[int](ctx, s.System, s.spawn().PID(), c.serve)

				require.ErrorContains(t, err, c.text)
				require.Equal(t, c.kind, fault.From(err).Kind)
			})
		})
	}
}

func TestAskOfNoOneFailsWithoutADeadline(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		c := s.spawn()
		dead := c.PID()
		s.in(c, (*kit.Host).Stop)

		for _, to := range []kit.PID{dead, {}} {
			_, err := kit.Ask[kit.Done](t.Context(), s.System, to, "anyone?")
			require.ErrorIs(t, err, fault.Unavailable)
		}
	})
}
