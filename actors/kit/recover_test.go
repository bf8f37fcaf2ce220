package kit_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
)

// A ledger recovers a total, and answers each number with the total after it.
type ledger struct {
	stored <-chan error
	host   *kit.Host
	total  int
}

func (a *ledger) Start(h *kit.Host) {
	a.host = h
	kit.Recover(h, func(ctx context.Context) (int, error) {
		select {
		case err := <-a.stored:
			return 100, err
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}, func(total int) { a.total = total })
}

func (a *ledger) Receive(msg any) {
	a.total += msg.(int)
	a.host.Reply(a.total)
}

func (*ledger) Stop() {}

func TestMessagesWaitForRecovery(t *testing.T) {
	for name, failure := range map[string]error{"in order and with their senders": nil, "and are lost if it fails": errors.New("no disk")} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				system, stored := kit.NewSystem(slog.New(slog.DiscardHandler)), make(chan error)
				defer system.Close()
				pid := system.Spawn(kit.Spec{Kind: "ledger", New: func() kit.Actor { return &ledger{stored: stored} }}).PID()
				totals, errs := make([]int, 2), make([]error, 2)
				for i := range totals {
					go func() { totals[i], errs[i] = kit.Ask[int](t.Context(), system, pid, i+1) }()
					synctest.Wait()
				}
				stored <- failure
				synctest.Wait()
				if failure != nil {
					require.ErrorIs(t, errs[0], fault.Unavailable)
					require.ErrorIs(t, errs[1], fault.Unavailable)
					return
				}
				require.Equal(t, []int{101, 103}, totals)
			})
		})
	}
}
