package main

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"time"
)

const (
	diskSpan = 500 * time.Millisecond
	// diskGroup is how many messages share an fsync in the disk's best case.
	diskGroup = 1000
)

// appendAndSync measures the disk alone: one file, and an fsync after each group of messages.
func appendAndSync(ctx context.Context, j job, group int) (got sample, err error) {
	file, err := os.CreateTemp("", "geminga-bench-")
	if err != nil {
		return got, err
	}
	defer func() { err = errors.Join(err, file.Close(), os.Remove(file.Name())) }()
	noise := make([]byte, j.size*group)
	rand.Read(noise)

	var waits []time.Duration
	began := time.Now()
	for len(waits) == 0 || time.Since(began) < diskSpan {
		due := began.Add(time.Duration(len(waits)) * j.pace)
		sleepUntil(due)
		_, err := file.Write(noise)
		if err = errors.Join(err, file.Sync(), ctx.Err()); err != nil {
			return got, err
		}
		waits = append(waits, time.Since(due))
	}
	if j.pace > 0 {
		got.ReceiptP50, got.ReceiptP99 = percentiles(waits)
	} else {
		got.Rate = float64(len(waits)*group) / time.Since(began).Seconds()
	}
	return got, nil
}
