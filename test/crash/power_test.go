package crash

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/geminga-mq/geminga/test/powercut"
	"github.com/geminga-mq/geminga/test/rig"
)

// A poweredNode runs on for a moment after its power is cut, on a disk that is
// then thrown away. The history is frozen by then, and believes none of that.
type poweredNode struct {
	node *rig.Node
	disk *powercut.Disk
	cut  vfs.CrashCloneCfg
}

func (p *poweredNode) clients() rig.Clients { return p.node.Clients }

func (p *poweredNode) crash() { p.disk = powercut.On(p.disk.CrashClone(p.cut)) }

func (p *poweredNode) recover() {
	p.node.Stop()
	p.node.FS = errorfs.Wrap(p.disk, errorfs.InjectorFunc(slowSync))
	p.node.Start()
}

// slowSync leaves time for a cut to find data unsynced, and for a confirmation
// that does not wait for its sync to reach the client.
func slowSync(op errorfs.Op) error {
	if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData {
		time.Sleep(200 * time.Microsecond)
	}
	return nil
}

func TestPowerCuts(t *testing.T) {
	t.Parallel()
	const rounds = 6
	for seed := range uint64(6) {
		deduplicated, unsynced := seed%2 == 0, 50*int(seed/2)
		t.Run(fmt.Sprintf("seed=%d,deduplication=%t,unsynced_kept=%d%%", seed, deduplicated, unsynced), func(t *testing.T) {
			t.Parallel()
			p := &poweredNode{
				node: rig.New(t), disk: powercut.New(),
				cut: vfs.CrashCloneCfg{UnsyncedDataPercent: unsynced, RNG: rand.New(rand.NewPCG(seed, 1))},
			}
			rules := &p.node.Config.Broker
			rules.Deduplication, rules.Ledger.MaxEntries, rules.SweepInterval = deduplicated, ledgerEntries, sweepInterval
			p.recover()
			runRounds(t, p, deduplicated, rounds, rand.New(rand.NewPCG(seed, 2)))
		})
	}
}
