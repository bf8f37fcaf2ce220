// Embedder is a user's program, in a module of its own. It runs a node on the
// directory that it is given, deposits 5, and prints the balance that a keyed actor emits.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/geminga-mq/geminga"
	"github.com/geminga-mq/geminga/actors"
)

func deposit(_ context.Context, t *actors.Turn[int], m actors.Message[int]) error {
	t.State += m.Value
	return t.Emit("balances", m.Key, t.State)
}

func main() {
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string) error {
	cfg := geminga.DefaultConfig()
	cfg.Node.DataDir, cfg.Node.MinFreeDisk, cfg.Listen.Pulsar, cfg.Listen.HTTP = dir, 0, 0, 0
	node, err := geminga.Start(ctx, cfg, geminga.Host(actors.Keyed[int]("balances", actors.On("deposits", deposit))))
	if err != nil {
		return err
	}
	defer node.Close()
	sys, err := actors.Connect(ctx, node.URL(), actors.WithAdminURL(node.AdminURL()))
	if err != nil {
		return err
	}
	defer sys.Close()
	if err := actors.NewProducer[int](sys, "deposits").Send(ctx, "alice", 5); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return sys.Run(ctx, actors.Consumer("printer", actors.Handle("balances", func(_ context.Context, m actors.Message[int]) error {
		fmt.Println(m.Key, m.Value)
		stop()
		return nil
	})))
}
