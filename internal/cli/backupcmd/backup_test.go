package backupcmd

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/test/pki"
	"github.com/geminga-mq/geminga/test/rig"
)

const ordersPath = "/admin/v2/persistent/public/default/orders"

type result struct {
	status   cli.Status
	out, err string
}

func run(t *testing.T, input string, args ...string) result {
	root := &cobra.Command{Use: "geminga"}
	rest.AddFlags(root)
	root.AddCommand(New(), NewRestore())
	var out, errs bytes.Buffer
	root.SetArgs(args)
	root.SetIn(strings.NewReader(input))
	root.SetOut(&out)
	root.SetErr(&errs)
	status := cli.Execute(t.Context(), root)
	return result{status, out.String(), errs.String()}
}

func must(t *testing.T, input string, args ...string) string {
	t.Helper()
	r := run(t, input, args...)
	require.Equal(t, cli.OK, r.status, r.err)
	return r.out
}

func refused(t *testing.T, status cli.Status, why string, args ...string) {
	t.Helper()
	r := run(t, "", args...)
	require.Contains(t, r.err, why)
	require.Equal(t, status, r.status)
}

func take(t *testing.T, n *rig.Node) string {
	t.Helper()
	return must(t, "", "backup", "-", "--admin-url", n.AdminURL)
}

// restored returns a node that runs on a backup, with the settings of a YAML text.
func restored(t *testing.T, backup, settings string, flags ...string) *rig.Node {
	t.Helper()
	n, file := rig.New(t), pki.File(t, []byte(settings))
	n.FS, n.Config.Node.DataDir = vfs.Default, t.TempDir()
	t.Cleanup(n.Stop) // Again, so that it comes before the directory's removal.
	must(t, backup, append([]string{"restore", "-", "--data-dir", n.Config.Node.DataDir, "--config", file}, flags...)...)
	cfg, err := config.Load(file, nil)
	require.NoError(t, err)
	n.Config.Archive, n.Config.Cluster.Name = cfg.Archive, cfg.Cluster.Name
	return n
}

func send(t *testing.T, n *rig.Node, payloads ...string) (last pulsar.MessageID) {
	p := n.Producer(pulsar.ProducerOptions{Topic: "orders", DisableBatching: true})
	defer p.Close()
	for _, payload := range payloads {
		var err error
		last, err = p.Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte(payload)})
		require.NoError(t, err)
	}
	return last
}

// receive acks what it gets.
func receive(t *testing.T, n *rig.Node, want ...string) {
	t.Helper()
	c := n.Consumer(pulsar.ConsumerOptions{Topic: "orders", SubscriptionName: "billing", AckWithResponse: true})
	defer c.Close()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	for i, payload := range want {
		m, err := c.Receive(ctx)
		require.NoError(t, err)
		require.True(t, payload == string(m.Payload()), "message %d is %.20q", i, m.Payload())
		require.NoError(t, c.Ack(m))
	}
}

// begin opens a transaction with each coordinator, and returns the range of their numbers.
func begin(t *testing.T, n *rig.Node) (lowest, highest uint64) {
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: n.URL, EnableTransaction: true, Logger: log.DefaultNopLogger()})
	require.NoError(t, err)
	defer client.Close()
	lowest--
	for range 16 {
		x, err := client.NewTransaction(time.Hour)
		require.NoError(t, err)
		lowest, highest = min(lowest, x.GetTxnID().LeastSigBits), max(highest, x.GetTxnID().LeastSigBits)
	}
	return lowest, highest
}

func TestARestoredNodeCarriesOnFromTheBackupWithNewIDs(t *testing.T) {
	t.Parallel()
	original := rig.Start(t, func(cfg *config.Config) { cfg.Broker.Ledger.MaxEntries = 5 })
	original.Do(http.MethodPut, "/admin/v2/tenants/acme", map[string][]string{"adminRoles": {"ann"}})
	original.Do(http.MethodPut, ordersPath+"/subscription/billing", nil)
	large := strings.Repeat("x", 3<<19) // These fill more than one page.
	send(t, original, "acked", large, large, large)
	receive(t, original, "acked")
	begin(t, original)

	backup := take(t, original)
	require.Regexp(t, `^Verified cluster "standalone" as of \S+: 2 namespaces, 1 topic, 0 archived objects, 4.5 MiB.\n$`, must(t, backup, "backup", "verify", "-"))
	lastSend := send(t, original, "lost", "lost", "lost")
	_, lastBegun := begin(t, original)

	n := restored(t, backup, "{}")
	n.Start()
	require.Contains(t, string(n.Do(http.MethodGet, "/admin/v2/tenants/acme", nil)), "ann")
	require.Greater(t, send(t, n, "new").LedgerID(), lastSend.LedgerID())
	firstBegun, _ := begin(t, n)
	require.Greater(t, firstBegun, lastBegun)
	receive(t, n, large, large, large, "new")
}

func TestWhatWasFirstUsedAfterTheBackupGetsNewIDsToo(t *testing.T) {
	t.Parallel()
	n := rig.Start(t)
	// A restored node's own backup carries the gap on.
	for range 2 {
		backup := take(t, n)
		lastSend := send(t, n, "lost")
		_, lastBegun := begin(t, n)
		spare := restored(t, backup, "{}")
		spare.Start()
		require.Greater(t, send(t, spare, "new").LedgerID(), lastSend.LedgerID())
		firstBegun, _ := begin(t, spare)
		require.Greater(t, firstBegun, lastBegun)

		n = restored(t, backup, "{}")
		n.Start()
	}
}

// objectsIn lists the segments in an archive's directory.
func objectsIn(t *testing.T, dir string) (objects []string) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && strings.Count(d.Name(), "-") == 2 && filepath.Ext(path) == "" {
			objects = append(objects, path)
		}
		if os.IsNotExist(err) {
			return nil
		}
		return err
	}))
	return objects
}

// archived returns a node, and its messages, whose closed ledgers are all in dir.
func archived(t *testing.T, dir string) (n *rig.Node, payloads []string, backup string) {
	n = rig.Start(t, func(cfg *config.Config) {
		cfg.Archive.Kind, cfg.Archive.Dir, cfg.Archive.After = config.ArchiveDir, dir, 0
		cfg.Broker.Ledger.MaxEntries, cfg.Broker.SweepInterval = 2, 10*time.Millisecond
	})
	n.Do(http.MethodPut, ordersPath+"/subscription/billing", nil)
	for i := range 13 {
		payloads = append(payloads, fmt.Sprint("order ", i))
	}
	send(t, n, payloads...)
	require.Eventually(t, func() bool {
		r := run(t, "", "backup", "-", "--admin-url", n.AdminURL)
		backup = r.out
		return strings.Contains(r.err, " 6 archived objects") && strings.Count(backup, "order 11") == 1
	}, rig.Patience, 20*time.Millisecond)
	return n, payloads, backup
}

func TestARestoredNodeHasObjectsOfItsOwn(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	original, payloads, backup := archived(t, dir)
	theirs := objectsIn(t, dir)
	require.Len(t, theirs, 6)

	twin := restored(t, backup, fmt.Sprintf("archive: {kind: dir, dir: %q}", dir))
	require.Len(t, objectsIn(t, dir), 12)
	twin.Start()
	receive(t, twin, payloads...)
	twin.Do(http.MethodDelete, ordersPath+"?force=true", nil)
	require.Eventually(t, func() bool { return len(objectsIn(t, dir)) <= 6 }, rig.Patience, 20*time.Millisecond)
	require.Equal(t, theirs, objectsIn(t, dir))
	receive(t, original, payloads...)

	// A restore that knows of no archive leaves the objects to the node.
	elsewhere := t.TempDir()
	n := restored(t, backup, "{}")
	n.Config.Archive.Kind, n.Config.Archive.Dir = config.ArchiveDir, elsewhere
	n.Start()
	receive(t, n, payloads...)
}

func TestABackupThatLacksAnObjectFailsAndLeavesNoFile(t *testing.T) {
	t.Parallel()
	dir, saves := t.TempDir(), t.TempDir()
	n, _, _ := archived(t, dir)
	require.NoError(t, os.Remove(objectsIn(t, dir)[5]))

	refused(t, cli.Failed, "is missing", "backup", filepath.Join(saves, "b"), "--admin-url", n.AdminURL)
	left, err := os.ReadDir(saves)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestARestoredSiteResumesReplicationUnlessItIsRenamed(t *testing.T) {
	t.Parallel()
	const namespacePath = "/admin/v2/namespaces/public/default"
	east := rig.Start(t, func(cfg *config.Config) { cfg.Cluster.Name = "east" })
	west := rig.Start(t, func(cfg *config.Config) { cfg.Cluster.Name = "west" })
	east.Do(http.MethodPut, "/admin/v2/clusters/west", map[string]string{"brokerServiceUrl": west.URL})
	east.Do(http.MethodPost, "/admin/v2/tenants/public", map[string][]string{"allowedClusters": {"east", "west"}})
	east.Do(http.MethodPost, namespacePath+"/replication", []string{"east", "west"})
	east.Do(http.MethodPost, namespacePath+"/syncReplication", map[string]int{"acks": 1})
	east.Do(http.MethodPut, ordersPath+"/subscription/billing", nil)
	west.Do(http.MethodPut, ordersPath+"/subscription/billing", nil)
	send(t, east, "saved")
	backup := take(t, east)
	send(t, east, "lost")
	east.Stop()

	trial := restored(t, backup, "cluster: {name: trial}", "--rename")
	trial.Start()
	require.JSONEq(t, `["trial"]`, string(trial.Do(http.MethodGet, "/admin/v2/clusters", nil)))
	send(t, trial, "tried")
	receive(t, trial, "saved", "tried")

	heir := restored(t, backup, "cluster: {name: east}")
	heir.Start()
	send(t, heir, "new")
	receive(t, heir, "saved", "new")
	receive(t, west, "saved", "lost", "new")
}

func TestMistakesAreRefusedAndLoseNothing(t *testing.T) {
	t.Parallel()
	n, dir := rig.StartGuarded(t, func(cfg *config.Config) { cfg.Cluster.Name = "east" }), t.TempDir()
	file, data := filepath.Join(dir, "monday"), filepath.Join(dir, "data")
	as := func(role, file string) []string {
		return []string{"backup", file, "--admin-url", n.AdminURL, "--token-file", pki.File(t, []byte(n.Secret.Token(t, role)))}
	}
	refused(t, cli.Denied, "superuser", as("ann", file)...)
	refused(t, cli.NotFound, "monday", "backup", "verify", file)
	refused(t, cli.Failed, "a directory that you can write", as(rig.Root, filepath.Join(data, "monday"))...)
	require.Contains(t, must(t, "", as(rig.Root, file)...), `Saved cluster "east"`)
	refused(t, cli.Failed, "overwrites nothing", as(rig.Root, file)...)
	stat, err := os.Stat(file)
	require.NoError(t, err)
	require.Equal(t, fs.FileMode(0o600), stat.Mode())

	east := pki.File(t, []byte("cluster: {name: east}"))
	refused(t, cli.Failed, "no backup", "restore", east, "--data-dir", data)
	refused(t, cli.Failed, `of the cluster "east"`, "restore", file, "--data-dir", data)
	refused(t, cli.Failed, "other than the backup's", "restore", file, "--data-dir", data, "--config", east, "--rename")
	refused(t, cli.Failed, `it holds "monday"`, "restore", file, "--data-dir", dir, "--config", east)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, left, 1)
	must(t, "", "restore", file, "--data-dir", data, "--config", east)
	refused(t, cli.Failed, "overwrites nothing", "restore", file, "--data-dir", data, "--config", east)
}
