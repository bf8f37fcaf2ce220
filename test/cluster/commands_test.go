//go:build process

package cluster

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

// geminga runs the command line with an input, and returns all that it prints.
func geminga(t *testing.T, input string, args ...string) (string, error) {
	cmd := command(t, args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, out)
	}
	return string(out), err
}

func command(t *testing.T, args ...string) *exec.Cmd {
	cmd, err := nodeproc.Command(t.Context(), args...)
	require.NoError(t, err)
	return cmd
}

func TestRecoverRebuildsFromOneSurvivor(t *testing.T) {
	t.Parallel()
	f := found(t, 2, nil)
	l := f.load(3)
	l.stop()
	// Only what the survivor has applied and flushed is promised.
	survivor := f.Nodes[0]
	for _, b := range f.settled() {
		f.move(b, survivor)
	}
	f.must(survivor.Stop())
	f.must(f.Kill())

	args := []string{"cluster", "recover", "--config", survivor.ConfigFile()}
	out, err := geminga(t, "no\n", args...)
	require.ErrorContains(t, err, "nothing was changed")
	require.Contains(t, out, "may be lost")
	_, err = geminga(t, "yes\n", args...)
	f.must(err)

	for _, n := range f.Nodes[1:] {
		f.must(n.Wipe())
	}
	f.startAll()
	f.awaitSafeToStop(survivor)
	f.kill(survivor)
	l.verify()
}

func TestDevRunsAClusterThatTheCommandsLookAfter(t *testing.T) {
	t.Parallel()
	f := fixture{t: t}
	port, err := nodeproc.FreePorts(12)
	f.must(err)
	dev := command(t, "dev", "--nodes", "3", "--data-dir", t.TempDir(),
		fmt.Sprint("--pulsar-port=", port), fmt.Sprint("--http-port=", port+3), fmt.Sprint("--cluster-port=", port+6))
	dev.Cancel = func() error { return dev.Process.Signal(syscall.SIGTERM) }
	dev.Env = append(dev.Env, "GEMINGA_NODE_MIN_FREE_DISK=0")
	dev.Stdout, dev.Stderr = t.Output(), t.Output()
	f.must(dev.Start())
	t.Cleanup(func() { _ = dev.Wait() })
	cluster := func(args ...string) (string, error) {
		return geminga(t, "", append([]string{"cluster", fmt.Sprint("--admin-url=http://127.0.0.1:", port+3)}, args...)...)
	}
	says := func(want string, args ...string) {
		t.Helper()
		var out string
		// A drain can move the catalog, which the next command needs.
		f.await("an answer to "+args[0], func() (err error) {
			out, err = cluster(args...)
			if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != int(cli.Unavailable) {
				f.must(err)
			}
			return err
		})
		require.Contains(t, out, want)
	}

	for _, name := range []string{"n1", "n2", "n3"} {
		f.await("leave to stop "+name, func() error {
			_, err := cluster("safe-to-stop", name)
			return err
		})
	}
	says("n3", "status")
	says("n2 is drained", "drain", "n2")
	_, err = cluster("remove", "n2")
	require.ErrorContains(t, err, "add a node first")
	says("n2 takes bundles again", "drain", "--undo", "n2")
	_, err = cluster("drain", "n9")
	require.ErrorContains(t, err, "there is no node")

	f.must(dev.Process.Signal(syscall.SIGTERM))
	f.must(dev.Wait())
}
