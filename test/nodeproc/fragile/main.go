// Command fragile is a node that dies by SIGKILL at a chosen step, for the tests
// of crashes. A step is the message of a log line. While the file crash-at in the
// cluster's directory holds one, the first node to log it goes no further. With
// the file stall-at, it goes on after a second.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/geminga-mq/geminga"
	"github.com/geminga-mq/geminga/internal/config"
)

func main() {
	file := flag.String("config", "", "the node's settings")
	flag.Parse()
	if err := serve(*file); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(file string) error {
	cfg, err := geminga.LoadConfig(file)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	log := slog.New(tripwire{config.NewLogger(cfg.Log, os.Stderr).Handler(), filepath.Dir(filepath.Dir(file))})
	node, err := geminga.Start(ctx, cfg, geminga.WithLogger(log))
	if err != nil {
		return err
	}
	<-ctx.Done()
	return node.Close()
}

type tripwire struct {
	slog.Handler
	dir string
}

func (t tripwire) WithAttrs(attrs []slog.Attr) slog.Handler {
	return tripwire{t.Handler.WithAttrs(attrs), t.dir}
}

func (t tripwire) Handle(ctx context.Context, r slog.Record) error {
	err := t.Handler.Handle(ctx, r)
	if t.trips("stall-at", r.Message) {
		time.Sleep(time.Second)
	}
	if t.trips("crash-at", r.Message) {
		if err := syscall.Kill(os.Getpid(), syscall.SIGKILL); err != nil {
			panic(err)
		}
		select {}
	}
	return err
}

// trips holds for only one of a cluster's nodes: the one that removes the file.
func (t tripwire) trips(name, message string) bool {
	file := filepath.Join(t.dir, name)
	step, _ := os.ReadFile(file)
	return string(step) == message && os.Remove(file) == nil
}
