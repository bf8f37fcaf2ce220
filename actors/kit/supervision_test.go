package kit_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
)

func TestCrashedActorIsReplacedUnderANewPID(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		spec := puppet{heard: &s.diary, stop: func(*kit.Host) { s.note("stop") }}.spec()
		spec.Up, spec.Down, spec.Gone = func(pid kit.PID) { s.note(pid) }, s.noting("down"), s.noting("gone")
		c := s.Spawn(spec)
		old := c.PID()

		s.in(c, func(h *kit.Host) {
			h.Send(old, "left in the mailbox")
			crash(h)
		})
		require.Zero(t, c.PID())
		require.Equal(t, kit.Restarting, s.only(t).State)

		pass(time.Second)
		s.Send(old, "for the old one")
		s.Send(c.PID(), "for the new one")
		pass(0)
		require.NotEqual(t, old, c.PID())
		require.Equal(t, []any{old, "stop", "down", c.PID(), "for the new one"}, s.read())
	})
}

func TestCrashIsLoggedOnceWithItsStack(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		s.in(s.spawn(), crash)

		logs := s.logs.read()
		require.Len(t, logs, 1)
		require.Regexp(t, `actor crashed.*actor=puppet-1.*cause=boom.*kit_test\.crash`, logs[0])
	})
}

func TestBackoffDoublesUpToACapAndEndsInParking(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		last := time.Now()
		spec := puppet{start: crash}.spec()
		spec.Up = func(kit.PID) {
			s.note(int(time.Since(last).Milliseconds()))
			last = time.Now()
		}
		c := s.Spawn(spec)

		pass(time.Hour)

		require.Equal(t, []any{0, 10, 20, 40, 80, 160, 320, 640, 1280, 2000}, s.read())
		require.True(t, c.Parked())
		require.Equal(t, kit.Parked, s.only(t).State)
	})
}

func TestLongLifeResetsTheBackoff(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		c := s.spawn()
		for range 20 {
			pass(2 * time.Minute)
			s.in(c, crash)
			pass(10 * time.Millisecond)
			require.NotZero(t, c.PID())
		}
	})
}

func TestCrashSparesTheParentAndSiblings(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		parent := s.spawn()
		sibling := s.spawnUnder(parent, puppet{}.spec())
		before := []kit.PID{parent.PID(), sibling.PID()}

		sick := s.spawnUnder(parent, puppet{start: crash}.spec())
		pass(time.Hour)

		require.True(t, sick.Parked())
		require.Equal(t, before, []kit.PID{parent.PID(), sibling.PID()})
		require.Empty(t, s.read(), "the parent hears nothing unless it watches")
	})
}

func TestActorThatIsGoneIsNotReplaced(t *testing.T) {
	for name, c := range map[string]struct {
		temporary bool
		stop, end func(*kit.Host)
	}{
		"it stops":                    {end: (*kit.Host).Stop},
		"its Stop panics":             {end: (*kit.Host).Stop, stop: crash},
		"it crashes and is temporary": {end: crash, temporary: true},
	} {
		t.Run(name, func(t *testing.T) {
			onStage(t, func(t *testing.T, s *stage) {
				spec := puppet{stop: c.stop}.spec()
				spec.Temporary, spec.Down, spec.Gone = c.temporary, s.noting("down"), s.noting("gone")

				s.in(s.Spawn(spec), c.end)
				pass(time.Hour)

				require.Equal(t, []any{"gone"}, s.read())
				require.Empty(t, s.Actors(""))
			})
		})
	}
}

func TestChildThatItsParentStopsStaysStopped(t *testing.T) {
	for name, before := range map[string]func(*kit.Host){"running": func(*kit.Host) {}, "in backoff": crash} {
		t.Run(name, func(t *testing.T) {
			onStage(t, func(t *testing.T, s *stage) {
				spec := puppet{stop: func(*kit.Host) { s.note("stop") }}.spec()
				spec.Gone = s.noting("gone")
				parent := s.spawn()
				child := s.spawnUnder(parent, spec)
				s.in(child, before)

				s.in(parent, func(*kit.Host) { child.Stop() })
				pass(time.Hour)

				require.Equal(t, []any{"stop"}, s.read())
				require.Zero(t, child.PID())
				require.Len(t, s.Actors(""), 1)
			})
		})
	}
}

func TestChildrenStopBeforeTheirParent(t *testing.T) {
	for name, end := range map[string]func(*kit.Host){"stop": (*kit.Host).Stop, "crash": crash} {
		t.Run(name, func(t *testing.T) {
			onStage(t, func(t *testing.T, s *stage) {
				named := func(name string) kit.Spec {
					spec := puppet{stop: func(*kit.Host) { s.note(name) }}.spec()
					spec.Temporary = true
					return spec
				}
				parent := s.Spawn(named("parent"))
				child := s.spawnUnder(parent, named("child"))
				grandchild := s.spawnUnder(child, named("grandchild"))

				s.in(parent, end)

				require.Equal(t, []any{"grandchild", "child", "parent"}, s.read())
				require.Empty(t, s.Actors(""))
				require.Zero(t, child.PID())
				require.Zero(t, grandchild.PID())
			})
		})
	}
}
