package cursors

import (
	"context"
	"fmt"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/persistence"
)

// Config says which cursor to run.
type Config struct {
	Topic        kit.PID
	Subscription uint64
	// Start is the floor before the cursor's first change.
	Start entry.Position
	// Writer is nil for a cursor that is not durable.
	Writer *persistence.Writer
}

// New returns a cursor actor.
func New(cfg Config) kit.Actor { return &cursor{Config: cfg} }

type cursor struct {
	Config
	host     *kit.Host
	progress *Progress // nil until recovered
	reported *Advanced
}

func (c *cursor) Start(h *kit.Host) {
	c.host = h
	if c.Writer == nil {
		c.progress = NewProgress(c.Config.Start)
		return
	}
	kit.Recover(h, c.recover, func(progress *Progress) { c.progress = progress })
}

func (c *cursor) recover(ctx context.Context) (*Progress, error) {
	history, err := c.Writer.Replay(ctx, c.host)
	if err != nil {
		return nil, err
	}
	progress := NewProgress(c.Config.Start)
	for _, data := range append([][]byte{history.Snapshot}, history.Events...) {
		if err := progress.replay(data); err != nil {
			return nil, fmt.Errorf("replay the cursor: %w", err)
		}
	}
	return progress, nil
}

func (c *cursor) Receive(msg any) {
	switch msg := msg.(type) {
	case Load:
		loaded := Loaded{c.progress.Clone()}
		c.commit(Change{}, func() { c.host.Send(msg.ReplyTo, loaded) })
	case Record:
		c.record(msg)
	}
}

func (c *cursor) record(msg Record) {
	if err := c.progress.apply(msg.Change); err != nil {
		panic(err)
	}
	advanced := Advanced{Subscription: c.Subscription, Seeks: msg.Seeks, Floor: c.progress.floor}
	c.commit(msg.Change, func() {
		if c.reported == nil || *c.reported != advanced {
			c.reported = &advanced
			c.host.Send(c.Topic, advanced)
		}
		c.host.Send(msg.ReplyTo, Recorded{msg.Serial})
	})
}

func (c *cursor) commit(change Change, then func()) {
	if c.Writer == nil {
		then()
		return
	}
	c.Writer.Record(change.encode(), func() []byte { return c.progress.snapshot().encode() }, then)
}

func (c *cursor) Stop() {
	if c.Writer != nil {
		c.Writer.Close()
	}
}
