package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/geminga-mq/geminga/internal/work"
)

func (n *life) host(ctx context.Context, actor work.Hosted) error {
	door := &door{Node: n.workers, joined: make(chan struct{})}
	alive, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	var err error
	go func() {
		defer close(ended)
		if err = work.Run(alive, actor, door, n.log); err != nil && alive.Err() == nil {
			n.log.Error("a hosted actor has stopped", "cause", err)
		}
	}()
	// Turns that outlast the wait are lost, and so handed out again.
	n.stopWithin(func(ctx context.Context) error {
		cancel()
		select {
		case <-ctx.Done():
		case <-ended:
		}
		return nil
	})
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-ended:
		return fmt.Errorf("host a keyed actor: %w", cmp.Or(err, errors.New("it has stopped at once")))
	case <-door.joined:
		return nil
	}
}

// A door notes the first time that a hosted actor is let in.
type door struct {
	work.Node
	first  sync.Once
	joined chan struct{}
}

func (d *door) Join(ctx context.Context, declaration *work.Declaration) (*work.Stream, error) {
	stream, err := d.Node.Join(ctx, declaration)
	if err == nil {
		d.first.Do(func() { close(d.joined) })
	}
	return stream, err
}
