//go:build process

package crash

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/rig"
)

type process struct {
	t    *testing.T
	node *nodeproc.Node
}

func (p process) clients() rig.Clients {
	return rig.Clients{T: p.t, URL: p.node.URL(), AdminURL: p.node.AdminURL()}
}

func (p process) crash() { require.NoError(p.t, p.node.Kill()) }

func (p process) recover() { require.NoError(p.t, p.node.Restart(p.t.Context())) }

func TestKill(t *testing.T) {
	t.Parallel()
	const rounds = 8
	for seed := range uint64(2) {
		deduplicated := seed%2 == 0
		t.Run(fmt.Sprintf("seed=%d,deduplication=%t", seed, deduplicated), func(t *testing.T) {
			t.Parallel()
			node := nodeproc.StartForTest(t, nodeproc.Settings{
				"broker.deduplication": deduplicated, "broker.ledger.max_entries": ledgerEntries, "broker.sweep_interval": sweepInterval.String(),
			})
			runRounds(t, process{t, node}, deduplicated, rounds, rand.New(rand.NewPCG(seed, 2)))
		})
	}
}
