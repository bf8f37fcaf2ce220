package clientcmd

import (
	"context"
	"fmt"
	"time"

	"github.com/geminga-mq/geminga/internal/cli"
)

// await returns what call returns, unless ctx ends first. The call is then left
// running, which is harmless in a process about to exit.
func await[T any](ctx context.Context, call func() (T, error)) (T, error) {
	var (
		value T
		err   error
		done  = make(chan struct{})
	)
	go func() {
		defer close(done)
		value, err = call()
	}()
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
		var zero T
		return zero, context.Cause(ctx)
	}
}

// finishWithin is for calls that an interrupt must not cut short.
func finishWithin(timeout time.Duration, call func() error) error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), timeout, errSilent(timeout))
	defer cancel()
	_, err := await(ctx, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

func errSilent(timeout time.Duration) error {
	return cli.WithStatus(cli.Unavailable, fmt.Errorf("no answer from the broker for %v; see its log", timeout))
}
