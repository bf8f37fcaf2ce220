package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/geminga-mq/geminga/test/sandbox"
)

// A worker is this program, started again in a new network namespace to run one
// job. Its only argument is one of these.
const (
	workerArg = "worker"       // read a job, run it, print the result
	probeArg  = "worker-probe" // only prove that a namespace can be set up
)

// workerGrace is how long an interrupted worker has to stop its node.
const workerGrace = time.Minute

// runIsolated runs the job in a worker.
func runIsolated(ctx context.Context, j job) result {
	r, err := askWorker(ctx, j)
	if err != nil {
		return result{Failure: fmt.Sprintf("run the test in a network namespace: %v", err)}
	}
	return r
}

func askWorker(ctx context.Context, j job) (result, error) {
	request, err := json.Marshal(j)
	if err != nil {
		return result{}, err
	}
	reply, err := spawnWorker(ctx, workerArg, request)
	if err != nil {
		return result{}, err
	}
	var r result
	err = json.Unmarshal(reply, &r)
	return r, err
}

// probeNamespaces returns why workers cannot run here, or nil. Some systems
// grant the namespace and then refuse its loopback, so it tries a real worker.
func probeNamespaces(ctx context.Context) error {
	_, err := spawnWorker(ctx, probeArg, nil)
	return err
}

func spawnWorker(ctx context.Context, arg string, stdin []byte) ([]byte, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, arg)
	if err := sandbox.Enclose(cmd); err != nil {
		return nil, err
	}
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = workerGrace
	return cmd.Output()
}

// work is a worker's main function.
func work(ctx context.Context) error {
	if err := sandbox.RaiseLoopback(); err != nil {
		return err
	}
	var j job
	if err := json.NewDecoder(os.Stdin).Decode(&j); err != nil {
		return fmt.Errorf("read the job: %w", err)
	}
	return json.NewEncoder(os.Stdout).Encode(runHere(ctx, j))
}
