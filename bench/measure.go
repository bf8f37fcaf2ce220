package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"golang.org/x/sync/errgroup"
)

// A system is a broker's server.
type system interface {
	// command returns the server's command line, and the path on its HTTP port
	// that answers 200 once it serves. With no path, it serves once it listens.
	command(at site) (cmd *exec.Cmd, readyPath string, err error)
}

// A broker is a system with its client library.
type broker interface {
	system
	// connect readies producers and consumers, before the clock starts.
	connect(ctx context.Context, sites []site, f *flow) (pipe, error)
}

// A pipe is the producers and consumers of one topic. It reports each receipt
// and each delivery to its flow.
type pipe interface {
	// send waits for room in the window, but not for the receipt.
	send(ctx context.Context, i int) error
	// flush sends what the client still holds.
	flush(ctx context.Context) error
	// consume acks all that one consumer gets, until ctx ends or something fails.
	consume(ctx context.Context, consumer int) error
	// drain follows consume, and returns once the server has the last ack.
	drain(ctx context.Context) error
	close()
}

// A job is the work of one measurement.
type job struct {
	nodes, size int
	window      int           // messages in flight on each side of the server
	span        time.Duration // how long the producers send
	pace        time.Duration // between sends; at 0 they go as fast as they can
	idle        time.Duration // if set, the servers only start, and rest that long
	profile     string        // if set, the beginning of the names of profiles

	// Only Geminga is measured with more than one producer or consumer.
	producers, consumers, keys int
	subscription               pulsar.SubscriptionType
	stalled                    bool // the first consumer takes nothing until the clock has stopped
}

// A sample is what one round of one system measured. What it did not measure is 0.
type sample struct {
	Rate        float64 `json:"messages_per_second,omitempty"`
	LateRate    float64 `json:"second_half_per_second,omitempty"`
	Lag         float64 `json:"lag_ms,omitempty"`
	Compactions float64 `json:"compactions,omitempty"`
	ServerCPU   float64 `json:"server_cpu_seconds_per_million,omitempty"`
	ClientCPU   float64 `json:"client_cpu_seconds_per_million,omitempty"`
	ReceiptP50  float64 `json:"receipt_p50_ms,omitempty"`
	ReceiptP99  float64 `json:"receipt_p99_ms,omitempty"`
	ArrivalP50  float64 `json:"delivery_p50_ms,omitempty"`
	ArrivalP99  float64 `json:"delivery_p99_ms,omitempty"`
	Ready       float64 `json:"ready_ms,omitempty"`
	IdleMemory  float64 `json:"idle_memory_mb,omitempty"`
}

// measure does a job on new servers.
func measure(ctx context.Context, b broker, j job) (got sample, err error) {
	servers, err := startFleet(ctx, b, j.nodes)
	if err != nil {
		return got, err
	}
	if j.idle > 0 {
		got, err = footprint(ctx, servers, j.idle)
	} else {
		got, err = transfer(ctx, b, servers, j)
	}
	return got, servers.end(err)
}

func footprint(ctx context.Context, servers *fleet, rest time.Duration) (sample, error) {
	if err := sleep(ctx, rest); err != nil {
		return sample{}, err
	}
	resident, err := total(servers, (*server).residentBytes)
	return sample{Ready: millis(servers.servers[0].ready), IdleMemory: float64(resident) / 1e6}, err
}

func transfer(ctx context.Context, b broker, servers *fleet, j job) (sample, error) {
	f, err := newFlow(j)
	if err != nil {
		return sample{}, err
	}
	p, err := b.connect(ctx, servers.sites, f)
	if err != nil {
		return sample{}, err
	}
	defer p.close()

	_, ours := b.(geminga)
	var profiles errgroup.Group
	if ours && j.profile != "" {
		for _, kind := range []string{"profile", "allocs"} {
			profiles.Go(func() error { return saveProfile(ctx, servers.sites[0], kind, j) })
		}
		profiles.Go(func() error { return saveClientProfile(ctx, j) })
	}
	serverBefore, clientBefore, beforeErr := cpuTimes(servers)
	got, err := f.run(ctx, p)
	serverAfter, clientAfter, afterErr := cpuTimes(servers)
	millions := float64(f.sent) / 1e6
	got.ServerCPU = (serverAfter - serverBefore).Seconds() / millions
	got.ClientCPU = (clientAfter - clientBefore).Seconds() / millions
	if err == nil && ours && j.span >= steadySpan {
		got.Compactions, err = compactions(ctx, servers.sites[0])
	}
	return got, errors.Join(err, beforeErr, afterErr, profiles.Wait())
}

// cpuTimes returns what has been used so far. The servers' part is known only on Linux.
func cpuTimes(f *fleet) (servers, clients time.Duration, err error) {
	var own syscall.Rusage
	if err = syscall.Getrusage(syscall.RUSAGE_SELF, &own); err == nil && runtime.GOOS == "linux" {
		servers, err = total(f, (*server).cpuTime)
	}
	return servers, time.Duration(own.Utime.Nano() + own.Stime.Nano()), err
}

// compactions asks a Geminga node how many Pebble has done.
func compactions(ctx context.Context, at site) (count float64, err error) {
	metrics, err := at.call(ctx, http.MethodGet, "/metrics", "")
	if err != nil {
		return 0, err
	}
	_, value, _ := bytes.Cut(metrics, []byte("\ngeminga_pebble_compactions_total "))
	if _, err := fmt.Sscan(string(value), &count); err != nil {
		return 0, fmt.Errorf("read the count of compactions from the node's metrics: %w", err)
	}
	return count, nil
}

func saveProfile(ctx context.Context, at site, kind string, j job) error {
	profile, err := at.call(ctx, http.MethodGet, fmt.Sprintf("/debug/pprof/%s?seconds=%d", kind, max(1, j.span/time.Second)), "")
	if err != nil {
		return err
	}
	return os.WriteFile(j.profile+"."+kind, profile, 0o600)
}

func saveClientProfile(ctx context.Context, j job) error {
	var profile bytes.Buffer
	if err := pprof.StartCPUProfile(&profile); err != nil {
		return err
	}
	err := sleep(ctx, j.span)
	pprof.StopCPUProfile()
	return errors.Join(err, os.WriteFile(j.profile+".client", profile.Bytes(), 0o600))
}

func millis(d time.Duration) float64 { return d.Seconds() * 1e3 }

// poll asks every millisecond until done reports true or fails.
func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if sleep(ctx, time.Millisecond) != nil {
			return context.Cause(ctx)
		}
	}
}
