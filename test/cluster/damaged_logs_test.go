//go:build process

package cluster

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

// damageLogs flips a bit in the first record of each of JetStream's files that match.
func (f fixture) damageLogs(n *nodeproc.Node, pattern string) {
	paths, err := filepath.Glob(filepath.Join(n.DataDir(), "logs/jetstream", pattern))
	f.must(err)
	require.NotEmpty(f.t, paths)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		f.must(err)
		if len(data) > 0 {
			data[min(25, len(data)-1)] ^= 1
			f.must(os.WriteFile(path, data, 0o600))
		}
	}
}

// Left to itself, JetStream would cut the damaged log short, and the two would
// then elect a leader that lacks all that was confirmed in the absence of one.
func TestADamagedReplicaDoesNotVoteForOneThatIsBehind(t *testing.T) {
	t.Parallel()
	f := found(t, 1, nil)
	l := f.load(2)
	damaged, sound, behind := f.Nodes[0], f.Nodes[1], f.Nodes[2]
	f.awaitSafeToStop(behind)
	f.must(behind.Stop())
	l.resumes()
	l.resumes()
	f.must(f.Kill())
	f.damageLogs(damaged, "SYS/_js_/S-*/msgs/*.blk")

	var starts errgroup.Group
	starts.Go(func() error { return damaged.Restart(t.Context()) })
	starts.Go(func() error { return behind.Restart(t.Context()) })
	f.awaitLogged(damaged, "waiting until the others can do without this node's replicas")
	f.must(errors.Join(sound.Restart(t.Context()), starts.Wait()))

	f.awaitSafeToStop(sound)
	f.kill(sound)
	l.audit()
}

func TestLogsThatAreDamagedAfterACleanStopAreRebuilt(t *testing.T) {
	t.Parallel()
	f := found(t, 2, nil)
	l := f.load(2)
	damaged := f.Nodes[0]
	f.awaitSafeToStop(damaged)
	f.must(damaged.Stop())
	f.damageLogs(damaged, "SYS/_js_/*/peers.idx")
	f.startAll()
	require.Contains(t, damaged.Log(), "peers.idx has changed since the node stopped")

	f.awaitSafeToStop(f.Nodes[1])
	f.kill(f.Nodes[1])
	l.audit()
}
