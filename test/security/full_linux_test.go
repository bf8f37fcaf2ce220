//go:build process

package security

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/sandbox"
)

const (
	// mountsVariable is set for a test process that has a mount namespace of its own.
	mountsVariable = "SECURITY_TEST_OWN_MOUNTS"
	smallDisk      = 192 // MiB
)

var (
	journalWaits   = regexp.MustCompile(`the disk is full: writes wait`)
	journalGoesOn  = regexp.MustCompile(`the disk takes writes again`)
	jetStreamFails = regexp.MustCompile(`"msg":"nats".*(no space left|JetStream out of)`)
)

// cramped has a small journal, which soon needs a new file.
var cramped = nodeproc.Settings{"node.memory": "64MiB", "node.min_free_disk": "16MiB"}

// withOwnMounts runs a test in a new process, whose mounts no one else sees.
func withOwnMounts(t *testing.T, test func()) {
	if os.Getenv(mountsVariable) != "" {
		require.NoError(t, sandbox.RaiseLoopback())
		test()
		return
	}
	binary, err := nodeproc.Binary()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=10m", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), mountsVariable+"=1", nodeproc.BinaryVariable+"="+binary)
	require.NoError(t, sandbox.Enclose(cmd))
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "it needs Linux to allow user namespaces\n%s", out)
	require.Contains(t, string(out), "--- PASS: "+t.Name())
}

// mountSmallDisk gives a node that is not running an empty file system for its data.
func mountSmallDisk(t *testing.T, n *nodeproc.Node) {
	require.NoError(t, sandbox.MountDisk(n.DataDir(), smallDisk))
	t.Cleanup(func() { require.NoError(t, sandbox.UnmountDisk(n.DataDir())) })
}

func startOnSmallDisk(t *testing.T, settings nodeproc.Settings) *nodeproc.Node {
	n := nodeproc.StartForTest(t, settings)
	require.NoError(t, n.Stop())
	mountSmallDisk(t, n)
	require.NoError(t, n.Restart(t.Context()))
	return n
}

func ballastOf(n *nodeproc.Node) string { return filepath.Join(n.DataDir(), "ballast") }

// starve keeps the disks of nodes full, and writes, until each has logged the
// sign anew. Sends are soon refused, so it also writes what is not.
func (y *tally) starve(t *testing.T, sign *regexp.Regexp, nodes ...*nodeproc.Node) {
	before := map[*nodeproc.Node]int{}
	for _, n := range nodes {
		before[n] = len(n.Log())
	}
	await(t, "nodes to say: "+sign.String(), func() bool {
		starved := true
		for _, n := range nodes {
			require.NoError(t, sandbox.Fill(ballastOf(n)))
			starved = starved && sign.MatchString(n.Log()[before[n]:])
		}
		_ = y.send() // The tally knows how it went.
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		req, err := http.NewRequestWithContext(ctx, http.MethodPut, y.AdminURL+"/admin/v2/namespaces/public/default/properties",
			strings.NewReader(fmt.Sprintf(`{"filler": "%060000d"}`, y.next)))
		require.NoError(t, err)
		req.Close = true
		if resp, err := new(http.Transport).RoundTrip(req); err == nil {
			require.NoError(t, resp.Body.Close())
		}
		return starved
	})
}

func giveRoom(t *testing.T, nodes ...*nodeproc.Node) {
	for _, n := range nodes {
		require.NoError(t, os.Remove(ballastOf(n)))
	}
	await(t, "the nodes to be ready", func() bool {
		resumed := true
		for _, n := range nodes {
			// JetStream deadlocks if the disk fills in the middle of a purge. The node then asks to be started again.
			if exit, ended := n.Exited(); ended {
				require.Contains(t, exit.Log, "the embedded NATS server has failed, and has not stopped")
				require.NoError(t, n.Spawn())
			}
			log := n.Log()
			resumed = resumed && n.Ready(t.Context()) && len(journalWaits.FindAllString(log, -1)) == len(journalGoesOn.FindAllString(log, -1))
		}
		return resumed
	})
}

func TestANodeResumesAfterAnotherWriterHasFilledItsDisk(t *testing.T) {
	withOwnMounts(t, func() {
		n := startOnSmallDisk(t, cramped)
		y := newTally(t, n)
		y.sendMore(t)

		y.starve(t, journalWaits, n)
		giveRoom(t, n)
		y.sendMore(t)
		y.audit(t)

		// Whoever loses patience with a node that waits loses nothing else.
		y.starve(t, journalWaits, n)
		require.NoError(t, n.Kill())
		require.NoError(t, os.Remove(ballastOf(n)))
		require.NoError(t, n.Restart(t.Context()))
		y.sendMore(t)
		y.audit(t)
	})
}

func TestAClusterResumesAfterAnotherWriterHasFilledItsDisks(t *testing.T) {
	withOwnMounts(t, func() {
		c := nodeproc.ClusterForTest(t, 3, cramped)
		for _, n := range c.Nodes {
			mountSmallDisk(t, n)
		}
		require.NoError(t, c.Start(t.Context()))
		y := newTally(t, c.Nodes[0])
		y.sendMore(t)

		y.starve(t, journalWaits, c.Nodes[1])
		giveRoom(t, c.Nodes[1])
		y.sendMore(t)

		// A majority needs one of these two to start its JetStream again.
		y.starve(t, jetStreamFails, c.Nodes[:2]...)
		giveRoom(t, c.Nodes[:2]...)
		y.sendMore(t)
		y.audit(t)

		require.NoError(t, c.Kill())
		require.NoError(t, c.Start(t.Context()))
		y.sendMore(t)
		y.audit(t)
	})
}
