package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// A fleet is the servers of one system: one, or a cluster.
type fleet struct {
	sys     system
	dir     string
	sites   []site
	servers []*server // by site; nil while it has none
}

// startFleet returns once every server is ready. After an error nothing is left.
func startFleet(ctx context.Context, sys system, count int) (*fleet, error) {
	dir, err := os.MkdirTemp("", "geminga-bench-")
	if err != nil {
		return nil, err
	}
	f := &fleet{sys: sys, dir: dir, servers: make([]*server, count)}
	if f.sites, err = newSites(dir, count); err == nil {
		starts, ctx := errgroup.WithContext(ctx)
		for i := range f.sites {
			starts.Go(func() error { return f.start(ctx, i) })
		}
		err = starts.Wait()
	}
	if err != nil {
		_, err = f.end(err)
		return nil, err
	}
	return f, nil
}

func (f *fleet) start(ctx context.Context, i int) (err error) {
	f.servers[i], err = startServer(ctx, f.sys, f.sites[i])
	return err
}

// end stops the servers, removes their data, and returns the CPU time that they
// used. It adds their logs to cause, or to a failure of its own.
func (f *fleet) end(cause error) (cpu time.Duration, err error) {
	times, failures := make([]time.Duration, len(f.servers)), make([]error, len(f.servers))
	var stops sync.WaitGroup
	for i, s := range f.servers {
		if s != nil {
			stops.Go(func() { times[i], failures[i] = s.stop() })
		}
	}
	stops.Wait()
	err = errors.Join(cause, errors.Join(failures...), os.RemoveAll(f.dir))
	for i, s := range f.servers {
		cpu += times[i]
		if err != nil && s != nil {
			err = s.withLog(err)
		}
	}
	return cpu, err
}

// total adds up a figure of all servers.
func total[T ~int64](f *fleet, read func(*server) (T, error)) (sum T, err error) {
	for i, s := range f.servers {
		one, err := read(s)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", f.sites[i].name, err)
		}
		sum += one
	}
	return sum, nil
}
