package catalog

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

// Bundle is where the catalog keeps its journal. No namespace has its ids.
var Bundle = names.Bundle{Range: names.Ranges(1)[0]}

// A Catalog is a node's hold on the catalog. Any goroutine may use it.
type Catalog struct {
	system *kit.System
	child  *kit.Child
	view   atomic.Pointer[View]
}

// Start runs the catalog, and waits until it can be read.
func Start(ctx context.Context, system *kit.System, store *persistence.Store, log persistence.Log) (*Catalog, error) {
	c := &Catalog{system: system}
	recovered := make(chan error, 1)
	c.child = system.Spawn(kit.Spec{Kind: "catalog", Name: "catalog", New: func() kit.Actor {
		return &actor{catalog: c, store: store, log: log, recovered: recovered}
	}})
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-recovered:
		return c, err
	}
}

// View returns the latest durable state.
func (c *Catalog) View() *View { return c.view.Load() }

// Do makes a change. When it returns, View shows the change or the cause of its
// refusal. After fault.Unavailable the outcome is unknown.
func (c *Catalog) Do(ctx context.Context, command Command) error {
	_, err := kit.Ask[kit.Done](ctx, c.system, c.child.PID(), command)
	return err
}

func (c *Catalog) publish(v *View) {
	if old := c.view.Swap(v); old != nil {
		close(old.outdated)
	}
}

type actor struct {
	catalog   *Catalog
	store     *persistence.Store
	log       persistence.Log
	recovered chan<- error

	host *kit.Host
	recovery
	early []kit.Letter // what came before then, and who asked
}

type recovery struct {
	journal *persistence.Journal
	writer  *persistence.Writer
	view    *View // ahead of the disk
}

func (a *actor) Start(h *kit.Host) {
	a.host = h
	kit.Go(h, a.recover, func(r recovery, err error) {
		if a.recovery = r; err == nil {
			a.catalog.publish(a.view.clone())
		}
		select {
		case a.recovered <- err:
		default:
		}
		if err != nil {
			panic(err)
		}
		for _, early := range a.early {
			a.run(early.Message, early.To)
		}
		a.early = nil
	})
}

func (a *actor) recover(ctx context.Context) (r recovery, err error) {
	if r.journal, err = persistence.OpenJournal(ctx, a.store, a.log, Bundle, a.host); err != nil {
		return r, err
	}
	r.writer = r.journal.Open(persistence.Stream{})
	history, err := r.writer.Replay(ctx, a.host)
	if err != nil {
		return r, fmt.Errorf("read the catalog: %w", err)
	}
	r.view, err = replay(history)
	return r, err
}

func (a *actor) Receive(msg any) {
	if a.view == nil {
		a.early = append(a.early, kit.Letter{To: a.host.Sender(), Message: msg})
		return
	}
	a.run(msg, a.host.Sender())
}

func (a *actor) run(msg any, sender kit.PID) {
	change, err := msg.(Command).decide(a.view, time.Now())
	if err != nil {
		// The cause may be a change that is not yet durable.
		a.writer.Commit(persistence.Write{}, func() { a.host.Send(sender, fault.From(err)) })
		return
	}
	var write persistence.Write
	if change.SizeVT() > 0 {
		write.Event = records.Encode(change)
	}
	a.view.apply(change)
	view := a.view.clone()
	a.writer.Commit(write, func() {
		a.catalog.publish(view)
		a.host.Send(sender, kit.Done{})
	})
	a.writer.Compact(a.view.snapshot)
}

func (a *actor) Stop() {
	if a.journal != nil {
		a.journal.Close()
	}
}
