package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/sandbox"
)

const (
	// dirVariable is set for a run in its sandbox, and names its directory.
	dirVariable = "FAULTS_DIR"
	reportFile  = "report.json"
)

// runAll builds the node, starts each run in a sandbox, and adds up their reports.
func (o options) runAll(ctx context.Context) error {
	root, err := os.MkdirTemp("", "geminga-faults")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(root) }() // It stays if it holds a run's evidence.
	binary := filepath.Join(root, "geminga-node")
	if err := o.build(binary); err != nil {
		return err
	}
	defer func() { _ = os.Remove(binary) }() // It is in the temporary directory.

	reports := make([]report, o.runs)
	var runs errgroup.Group
	runs.SetLimit(o.parallel)
	for i := 0; i < o.runs && ctx.Err() == nil; i++ {
		runs.Go(func() (err error) {
			seed := o.seed + uint64(i)
			dir := filepath.Join(root, fmt.Sprint("seed-", seed))
			if reports[i], err = runOutside(ctx, binary, dir, seed); err == nil {
				err = o.judge(reports[i])
			}
			if err != nil {
				fmt.Printf("Seed %d has failed: %v\nIts history, logs and data are in %s\n", seed, err, dir)
				return fmt.Errorf("seed %d has failed", seed)
			}
			if o.keep {
				fmt.Printf("The history and the logs of seed %d are in %s\n", seed, dir)
				return nil
			}
			return os.RemoveAll(dir)
		})
	}
	err = errors.Join(runs.Wait(), ctx.Err())
	sum(reports).print(os.Stdout)
	return err
}

// build leaves a copy of the node at path, which no later build can replace in the middle of a run.
func (o options) build(path string) error {
	build := nodeproc.Binary
	if o.flaw != nil {
		build = o.flaw.build
	}
	built, err := build()
	if err != nil {
		return err
	}
	program, err := os.ReadFile(built)
	if err != nil {
		return err
	}
	return os.WriteFile(path, program, 0o700)
}

func (o options) judge(r report) error {
	if o.flaw != nil {
		return o.flaw.caught(r)
	}
	return r.failure()
}

func runOutside(ctx context.Context, binary, dir string, seed uint64) (r report, err error) {
	self, err := os.Executable()
	if err != nil {
		return r, err
	}
	cmd := exec.CommandContext(ctx, self, append(os.Args[1:len(os.Args):len(os.Args)], fmt.Sprint("-seed=", seed))...)
	cmd.Env = append(os.Environ(), dirVariable+"="+dir, nodeproc.BinaryVariable+"="+binary)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := errors.Join(os.Mkdir(dir, 0o700), sandbox.Enclose(cmd)); err != nil {
		return r, err
	}
	if err := cmd.Start(); err != nil {
		return r, fmt.Errorf("start a sandbox: %w; Linux must allow user namespaces", err)
	}
	if err := cmd.Wait(); err != nil {
		return r, err
	}
	text, err := os.ReadFile(filepath.Join(dir, reportFile))
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	return r, err
}

// runInside is one run. What it finds goes into its report.
func (o options) runInside(ctx context.Context, dir string) error {
	if err := sandbox.RaiseLoopback(); err != nil {
		return err
	}
	s, err := newStage(ctx, o, dir)
	if err != nil {
		return err
	}
	play := s.campaign
	if o.fsync {
		play = s.proveSyncs
	} else if o.soakTime > 0 {
		play = s.soak
	}
	if err := errors.Join(s.perform(play), s.close()); err != nil {
		s.report.Error = err.Error()
	}
	text, err := json.MarshalIndent(s.report, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, reportFile), text, 0o600)
}
