package main

import (
	"context"
	"fmt"
	"sync/atomic"
)

// receipts counts the answers to asynchronous sends, from any goroutine.
type receipts struct {
	missing atomic.Int64
	outcome chan error // the first failure, or nil after the last confirmation
}

func newReceipts(count int) *receipts {
	r := &receipts{outcome: make(chan error, 1)}
	r.missing.Store(int64(count))
	return r
}

func (r *receipts) record(err error) {
	if err != nil || r.missing.Add(-1) == 0 {
		select {
		case r.outcome <- err:
		default:
		}
	}
}

// settled reports whether wait would return at once.
func (r *receipts) settled() bool { return len(r.outcome) > 0 }

// wait returns nil once every send is confirmed.
func (r *receipts) wait(ctx context.Context) error {
	var err error
	select {
	case err = <-r.outcome:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("%d sends are unconfirmed: %w", r.missing.Load(), err)
	}
	return nil
}
