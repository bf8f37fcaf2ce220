//go:build process

package backup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/backup"
	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/rig"
)

// save takes a backup through a node, and checks it. Any goroutine may call it.
func (b *bank) save(n *nodeproc.Node, file string) (saved, error) {
	s := saved{file: file, before: b.told()}
	if err := geminga(b.t.Context(), "backup", file, "--admin-url", n.AdminURL()); err != nil {
		return s, err
	}
	s.after = b.told()
	return s, geminga(b.t.Context(), "backup", "verify", file)
}

func (s saved) objects(t *testing.T) int {
	file, err := os.Open(s.file)
	require.NoError(t, err)
	defer file.Close()
	r, err := backup.Open(file)
	require.NoError(t, err)
	summary, err := r.Verify(t.Context())
	require.NoError(t, err)
	return summary.Objects
}

func TestBackupsUnderLoadRestoreExactBalances(t *testing.T) {
	t.Parallel()
	require.NoError(t, geminga(t.Context(), "--version")) // It is built before the load begins.
	dir := t.TempDir()
	var backups []saved
	require.True(t, t.Run("take", func(t *testing.T) {
		c := nodeproc.ClusterForTest(t, 3, settings(nodeproc.Settings{"log.level": "debug"}))
		require.NoError(t, c.MakeFragile())
		require.NoError(t, c.Start(t.Context()))
		site := rig.Clients{T: t, URL: c.URL(), AdminURL: c.Nodes[0].AdminURL()}
		b := openBank(t, site)
		keepAccounts(t, site)
		saveDuring := func(work func()) {
			b.awaitProgress()
			failure := make(chan error, 1)
			go func() {
				s, err := b.save(c.Nodes[len(backups)%len(c.Nodes)], filepath.Join(dir, rand.Text()))
				backups = append(backups, s)
				failure <- err
			}()
			work()
			require.NoError(t, <-failure)
			t.Log(time.Now().Format("15:04:05.000"), "saved backup", len(backups)-1)
		}
		spread(t, c, 0)
		// One node takes its snapshot a second after the others. Unless those hold, the backup is torn.
		for range 2 {
			require.NoError(t, c.StallAt("hold asked for"))
			saveDuring(func() {})
		}
		saveDuring(func() { spread(t, c, 1) })
		saveDuring(func() {
			require.NoError(t, c.Nodes[0].Split(t.Context(), settled(t, c.Nodes[0])[0]))
		})
		await(t, "backup with archived objects", func() error {
			if saveDuring(func() {}); backups[len(backups)-1].objects(t) == 0 {
				backups = backups[:len(backups)-1]
				return errors.New("nothing is archived yet")
			}
			return nil
		})
	}))

	for i, s := range backups[:len(backups)-1] {
		t.Run(fmt.Sprint("node from backup ", i), func(t *testing.T) { s.audit(t, via(t, restoreNode(t, s.file))) })
	}
	t.Run("cluster of four", func(t *testing.T) {
		s, c := backups[len(backups)-1], nodeproc.ClusterForTest(t, 4, settings(nil))
		founder, others := c.Nodes[3], c.Nodes[:3]
		restore(t, s.file, founder.DataDir())
		require.NoError(t, c.Start(t.Context()))
		settled(t, others[0])
		// The others must have it all.
		await(t, "leave to stop", func() error {
			if _, err := os.Stat(filepath.Join(founder.DataDir(), "restored")); !errors.Is(err, fs.ErrNotExist) {
				return errors.New("objects wait for the archive")
			}
			return geminga(t.Context(), "cluster", "safe-to-stop", founder.Name(), "--admin-url", others[0].AdminURL())
		})
		require.NoError(t, founder.Stop())
		s.audit(t, via(t, others[0]))
	})
}

func TestANodeThatDiesInACutHoldsNothingUpAndLeavesNoBackup(t *testing.T) {
	t.Parallel()
	c, dir := nodeproc.ClusterForTest(t, 3, settings(nodeproc.Settings{"log.level": "debug"})), t.TempDir()
	require.NoError(t, c.MakeFragile())
	require.NoError(t, c.Start(t.Context()))
	victim, survivor := c.Nodes[0], c.Nodes[1]
	client := connect(t, survivor.URL())
	var producers []pulsar.Producer
	for _, topic := range relay {
		keep(t, via(t, survivor), topic)
		p, err := client.CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true, SendTimeout: patience})
		require.NoError(t, err)
		producers = append(producers, p)
	}
	lap := func() {
		for _, p := range producers {
			_, err := p.Send(t.Context(), &pulsar.ProducerMessage{Payload: []byte("{}")})
			require.NoError(t, err)
		}
	}
	lap()
	spread(t, c, 0)
	require.NoError(t, survivor.AwaitSafeToStop(t.Context(), victim))

	require.NoError(t, c.CrashAt("cut held"))
	file := filepath.Join(dir, "backup")
	require.ErrorContains(t, geminga(t.Context(), "backup", file, "--admin-url", victim.AdminURL()), "no answer")
	await(t, "crash", func() error {
		if c.Crashed(); victim.Running() {
			return fmt.Errorf("%s still runs", victim.Name())
		}
		return nil
	})
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)

	// This backup waits for the failover. No one opens the survivors' gates for them.
	require.NoError(t, geminga(t.Context(), "backup", file, "--admin-url", survivor.AdminURL()))
	lap()
	restored := connect(t, restoreNode(t, file).URL())
	var counts []int
	for _, topic := range relay {
		counts = append(counts, len(read[posting](t, restored, topic, 0)))
	}
	require.Equal(t, slices.Repeat([]int{1}, len(relay)), counts)
}
