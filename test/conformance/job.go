package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// killGrace lets a test's own time limit strike first, because that one prints
// where the test is stuck.
const killGrace = 10 * time.Second

// A job is one run of one test. Jobs and results cross to a worker as JSON.
type job struct {
	Test       string
	TestBinary string
	NodeBinary string
	Topology   topology
	Keys       keys
	ScratchDir string // the node's directory is made, and removed, under it
	Limit      time.Duration
}

// A result is what came of a job.
type result struct {
	Failure string // empty if the test passed
	Output  string
	NodeLog string
	Elapsed time.Duration // of the test alone
}

// runHere runs the job in the network of the calling process.
func runHere(ctx context.Context, j job) result {
	if err := checkPortsFree(suitePorts); err != nil {
		return result{Failure: err.Error()}
	}
	dir, err := os.MkdirTemp(j.ScratchDir, "node-")
	if err != nil {
		return result{Failure: err.Error()}
	}
	defer func() { _ = os.RemoveAll(dir) }() // What stays goes with ScratchDir.

	b, err := j.Topology.forTest(j.Test).start(ctx, j.NodeBinary, dir, j.Keys)
	if err != nil {
		return result{Failure: err.Error()}
	}
	if err := j.Keys.grant(ctx); err != nil {
		return result{Failure: errors.Join(err, b.Stop()).Error(), NodeLog: b.Log()}
	}
	started := time.Now()
	output, exitErr := j.runTest(ctx)
	r := result{Output: output, Elapsed: time.Since(started)}
	if err := errors.Join(judge(j.Test, output, exitErr), b.Stop()); err != nil {
		r.Failure = err.Error()
	}
	r.NodeLog = b.Log()
	return r
}

func (j job) runTest(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, j.Limit+killGrace)
	defer cancel()
	args := append(pinning(j.Test), j.TestBinary,
		"-test.v", "-test.run=^"+regexp.QuoteMeta(j.Test)+"$", "-test.timeout="+j.Limit.String())
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = filepath.Dir(j.TestBinary) // The tests open certificates by relative path.
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// judge returns why a test failed, or nil. The exit status alone will not do:
// it is 0 for a test that skips and for one that does not exist.
func judge(name, output string, exitErr error) error {
	switch {
	case strings.Contains(output, "panic: test timed out"):
		return errors.New("the test ran past its time limit")
	case exitErr != nil:
		return fmt.Errorf("the test ended with %w", exitErr)
	case strings.Contains(output, "testing: warning: no tests to run"):
		return errors.New("the client has no such test; correct tests.txt")
	case strings.Contains(output, "--- SKIP: "+name):
		return errors.New("the test skipped itself or a subtest")
	case !strings.Contains(output, "--- PASS: "+name+" ("):
		return errors.New("the test did not print its PASS line")
	}
	return nil
}
