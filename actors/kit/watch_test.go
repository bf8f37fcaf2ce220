package kit_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
)

func TestTerminatedFollowsTheLastWords(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		watcher := s.spawn()
		to := watcher.PID()
		speaker := s.Spawn(puppet{stop: func(h *kit.Host) { h.Send(to, "from Stop") }}.spec())
		who := speaker.PID()
		// While the watcher is busy, the words and the news both queue up.
		busy := make(chan struct{})
		s.in(watcher, func(h *kit.Host) {
			h.Watch(who)
			<-busy
		})

		s.in(speaker, func(h *kit.Host) {
			h.SendAll([]kit.Letter{{To: to, Message: 1}, {Message: "to no one"}, {To: to, Message: 2}})
			crash(h)
		})
		close(busy)
		pass(0)

		require.Equal(t, []any{1, 2, "from Stop", kit.Terminated{Who: who}}, s.read())
	})
}

func TestWatchingTheDeadIsAnsweredAtOnce(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		dead := s.spawn()
		who := dead.PID()
		s.in(dead, (*kit.Host).Stop)

		s.in(s.spawn(), func(h *kit.Host) { h.Watch(who) })

		require.Equal(t, []any{kit.Terminated{Who: who}}, s.read())
	})
}

func TestParentThatWatchesItsChildHearsOnce(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		parent := s.spawn()
		child := s.spawnUnder(parent, puppet{}.spec())
		who := child.PID()
		s.in(parent, func(h *kit.Host) { h.Watch(who) })

		s.in(child, crash)

		require.Equal(t, []any{kit.Terminated{Who: who}}, s.read())
	})
}

func TestUnwatchSilencesTerminated(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		watched := s.spawn()
		s.in(s.spawn(), func(h *kit.Host) {
			h.Watch(watched.PID())
			h.Unwatch(watched.PID())
		})

		s.in(watched, crash)

		require.Empty(t, s.read())
	})
}
