package kit_test

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
)

// The bubble fails this test if it ends with a goroutine left.
func TestCloseWaitsForEverythingAndLeavesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d diary
		s := kit.NewSystem(slog.New(slog.DiscardHandler))
		s.Spawn(puppet{start: crash}.spec())
		worker := s.Spawn(puppet{
			start: func(h *kit.Host) {
				h.After(time.Hour, d.noting("alarm"))
				kit.Go(h, func(ctx context.Context) (int, error) {
					<-ctx.Done()
					<-time.After(time.Minute)
					d.note("work")
					return 0, nil
				}, func(int, error) { d.note("then") })
			},
			stop: func(*kit.Host) { d.note("stop") },
		}.spec())
		pid := worker.PID()

		s.Close()
		s.Send(pid, "a dead letter")

		require.Equal(t, []any{"stop", "work"}, d.read())
		require.Empty(t, s.Actors(""))
	})
}

func TestPanicAtTheTopOfTheTreeEndsTheProcess(t *testing.T) {
	const doomed = "KIT_TEST_DOOMED"
	if os.Getenv(doomed) != "" {
		kit.NewSystem(slog.New(slog.DiscardHandler)).Spawn(kit.Spec{New: func() kit.Actor { panic("no actor") }})
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=10s")
	cmd.Env = append(os.Environ(), doomed+"=1")

	out, err := cmd.CombinedOutput()

	require.Error(t, err)
	require.Contains(t, string(out), "panic: the root of the actor tree crashed: no actor")
}

func TestTheTableOfProcessesIsSmallAndWhole(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		processes := s.Proto().ProcessRegistry
		require.Less(t, len(processes.LocalPIDs.LocalPIDs), 100)
		for _, id := range []string{"deadletter", "eventstream"} {
			_, found := processes.GetLocal(id)
			require.True(t, found, id)
		}
	})
}
