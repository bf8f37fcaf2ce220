package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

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
		return nil, f.end(err)
	}
	return f, nil
}

func (f *fleet) start(ctx context.Context, i int) (err error) {
	f.servers[i], err = startServer(ctx, f.sys, f.sites[i])
	return err
}

// end stops the servers and removes their data. It adds their logs to cause, or
// to a failure of its own.
func (f *fleet) end(cause error) error {
	failures := make([]error, len(f.servers))
	var stops sync.WaitGroup
	for i, s := range f.servers {
		if s != nil {
			stops.Go(func() { failures[i] = s.stop() })
		}
	}
	stops.Wait()
	err := errors.Join(cause, errors.Join(failures...), os.RemoveAll(f.dir))
	for _, s := range f.servers {
		if err != nil && s != nil {
			err = s.withLog(err)
		}
	}
	return err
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
