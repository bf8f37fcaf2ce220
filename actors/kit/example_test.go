package kit_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
)

// A tally adds up the numbers that it is sent, and crashes on anything else.
type tally struct {
	host *kit.Host
	sum  int
}

func (t *tally) Start(h *kit.Host) { t.host = h }
func (t *tally) Stop()             {}

func (t *tally) Receive(msg any) {
	t.sum += msg.(int)
	t.host.Reply(t.sum)
}

func Example() {
	ctx := context.Background()
	system := kit.NewSystem(slog.New(slog.DiscardHandler))
	defer system.Close()

	up := make(chan kit.PID, 1)
	system.Spawn(kit.Spec{
		Kind: "tally",
		New:  func() kit.Actor { return &tally{} },
		Up:   func(pid kit.PID) { up <- pid },
	})

	first := <-up
	system.Send(first, 40)
	fmt.Println(kit.Ask[int](ctx, system, first, 2))

	_, err := kit.Ask[int](ctx, system, first, "three")
	fmt.Println("crashed:", errors.Is(err, fault.Unavailable))

	// Its successor has a new PID, and remembers nothing.
	second := <-up
	fmt.Println(kit.Ask[int](ctx, system, second, 3))

	// Output:
	// 42 <nil>
	// crashed: true
	// 3 <nil>
}
