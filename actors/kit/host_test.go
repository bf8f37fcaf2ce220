package kit_test

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
)

func TestCoalesceRunsOnceBehindTheMailbox(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		c := s.spawn()
		var flush func()

		s.in(c, func(h *kit.Host) {
			flush = h.Coalesce(s.noting("flush"))
			h.Send(h.Self(), "queued")
			flush()
			flush()
		})
		require.Equal(t, []any{"queued", "flush"}, s.read())

		s.in(c, func(*kit.Host) { flush() })
		require.Equal(t, []any{"queued", "flush", "flush"}, s.read())
	})
}

func TestStopDropsTheMailbox(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		s.in(s.spawn(), func(h *kit.Host) {
			h.Send(h.Self(), "sent")
			h.Post(s.noting("posted"))
			h.Stop()
		})

		require.Empty(t, s.read())
	})
}

func TestGoLeavesTheActorFreeAndReturnsToIt(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		c, finish := s.spawn(), make(chan int)
		s.in(c, func(h *kit.Host) {
			kit.Go(h, func(context.Context) (int, error) { return <-finish, io.EOF },
				func(n int, err error) { s.note(n); s.note(err) })
		})

		s.in(c, func(*kit.Host) { s.note("meanwhile") })
		finish <- 42
		pass(0)

		require.Equal(t, []any{"meanwhile", 42, io.EOF}, s.read())
	})
}

func TestGoEndsWithItsActorAndReachesNoSuccessor(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		s.in(s.spawn(), func(h *kit.Host) {
			kit.Go(h, func(ctx context.Context) (int, error) {
				<-ctx.Done()
				<-time.After(time.Second) // until the successor is there
				s.note("cancelled")
				return 0, nil
			}, func(int, error) { s.note("then") })
			crash(h)
		})

		pass(time.Hour)

		require.Equal(t, []any{"cancelled"}, s.read())
	})
}

func TestPanicInGoCrashesTheActor(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		s.in(s.spawn(), func(h *kit.Host) {
			kit.Go(h, func(context.Context) (int, error) { panic("in work") }, func(int, error) { s.note("then") })
		})

		require.Equal(t, kit.Restarting, s.only(t).State)
		require.Equal(t, "in work", s.only(t).LastError)
		require.Empty(t, s.read())
	})
}
