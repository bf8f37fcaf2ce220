package catalog

import (
	"context"
	"fmt"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

// NewActor returns the actor that takes commands, and writes them to log.
func (c *Catalog) NewActor(log persistence.Log) kit.Actor { return &actor{catalog: c, log: log} }

type actor struct {
	catalog *Catalog
	log     persistence.Log

	host *kit.Host
	recovery
}

type recovery struct {
	journal *persistence.Journal
	writer  *persistence.Writer
	view    *View // ahead of the disk
}

func (a *actor) Start(h *kit.Host) {
	a.host = h
	kit.Recover(h, a.recover, func(r recovery) {
		a.recovery = r
		a.catalog.publish(a.view.clone())
	})
}

func (a *actor) recover(ctx context.Context) (r recovery, err error) {
	if r.journal, err = persistence.OpenJournal(ctx, a.catalog.store, a.log, Bundle, a.host); err != nil {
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

// stop ends the actor.
type stop struct{}

func (a *actor) Receive(msg any) {
	switch msg := msg.(type) {
	case Command:
		a.run(msg, a.host.Sender())
	case stop:
		a.host.Stop()
	}
}

// run holds a refusal too until the disk has caught up, since its cause may be
// a change that is not yet durable.
func (a *actor) run(command Command, sender kit.PID) {
	var (
		event  []byte
		answer outcome
	)
	if change, err := command.decide(a.view, time.Now()); err != nil {
		answer.Refusal = fault.From(err)
	} else if change.SizeVT() > 0 {
		change.Version = a.view.version + 1
		a.view.removeOrphanSchemas(change)
		event = records.Encode(change)
		a.view.apply(change)
	}
	view := a.view.clone()
	answer.Version = view.version
	a.writer.Record(event, a.view.snapshot, func() {
		a.catalog.publish(view)
		a.host.Send(sender, answer)
	})
}

func (a *actor) Stop() {
	if a.journal != nil {
		a.journal.Close()
	}
}
