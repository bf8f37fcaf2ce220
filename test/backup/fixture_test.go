//go:build process

package backup

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/rig"
)

// patience is how long a test waits for what must happen. None measures by it.
const patience = 2 * time.Minute

func settings(own nodeproc.Settings) nodeproc.Settings {
	all := nodeproc.Settings{
		"cluster.name": "east", "cluster.balancer": "manual", "node.memory": "128MiB",
		"broker.deduplication": true, "broker.bundles": 3, "broker.ledger.max_entries": 40,
		"archive.kind": "cluster", "archive.after": "0s",
	}
	maps.Copy(all, own)
	return all
}

func via(t *testing.T, n *nodeproc.Node) rig.Clients {
	return rig.Clients{T: t, URL: n.URL(), AdminURL: n.AdminURL()}
}

func connect(t *testing.T, url string) pulsar.Client {
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: url, EnableTransaction: true, Logger: log.DefaultNopLogger(), OperationTimeout: patience})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// await waits until check has no objection.
func await(t *testing.T, what string, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		require.False(t, time.Now().After(deadline), "no %s: %v", what, err)
	}
}

// settled waits until each bundle has an owner and three keepers, and returns them.
func settled(t *testing.T, n *nodeproc.Node) (bundles []admin.BundleView) {
	t.Helper()
	await(t, "rest", func() error {
		view, err := n.Status(t.Context())
		if bundles = view.Bundles; err == nil && (len(bundles) == 0 || slices.ContainsFunc(bundles, func(b admin.BundleView) bool { return len(b.Keepers) != 3 })) {
			err = fmt.Errorf("%+v", bundles)
		}
		return err
	})
	return bundles
}

// spread deals the bundles out to the nodes.
func spread(t *testing.T, c *nodeproc.Cluster, shift int) {
	t.Helper()
	for i, b := range settled(t, c.Nodes[0]) {
		if to := c.Nodes[(i+shift)%len(c.Nodes)]; to.Name() != b.Owner {
			require.NoError(t, to.Move(t.Context(), b, to))
		}
	}
}

// geminga runs the command line. Any goroutine may call it.
func geminga(ctx context.Context, args ...string) error {
	cmd, err := nodeproc.Command(ctx, args...)
	if err != nil {
		return err
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("geminga %v: %w: %s", args, err, output)
	}
	return nil
}

// restore names no archive, so the objects wait in the directory for its node.
func restore(t *testing.T, file, dataDir string) {
	t.Helper()
	config := filepath.Join(t.TempDir(), "node.yaml")
	require.NoError(t, os.WriteFile(config, []byte("cluster: {name: east}\nnode: {memory: 128MiB}"), 0o600))
	require.NoError(t, geminga(t.Context(), "restore", file, "--config", config, "--data-dir", dataDir))
}

// restoreNode returns a single node that runs on a backup.
func restoreNode(t *testing.T, file string) *nodeproc.Node {
	t.Helper()
	dir := t.TempDir()
	restore(t, file, filepath.Join(dir, "data"))
	binary, err := nodeproc.Binary()
	require.NoError(t, err)
	n, err := nodeproc.Start(t.Context(), binary, dir, settings(nodeproc.Settings{"archive.kind": "dir", "archive.dir": filepath.Join(dir, "archive")}))
	require.NoError(t, err)
	t.Cleanup(func() {
		if require.NoError(t, n.Kill()); t.Failed() {
			t.Logf("the restored node's log:\n%s", n.Log())
		}
	})
	return n
}
