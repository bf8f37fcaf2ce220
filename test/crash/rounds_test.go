package crash

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

const (
	// Ledgers are small and swept often, so that crashes meet rolls and trims.
	ledgerEntries = 16
	sweepInterval = 2 * time.Millisecond
	// A round has up to maxQuota acks for each subscription. A stream takes a
	// snapshot after some 700 writes.
	maxQuota = 400
)

// A victim is a node that can crash.
type victim interface {
	clients() rig.Clients
	// crash happens under load, and recover once the clients have stopped.
	crash()
	recover()
}

func runRounds(t *testing.T, v victim, deduplicated bool, rounds int, random *rand.Rand) {
	h := newHistory(t, deduplicated)
	h.audit(v.clients())
	first := h.highest
	for round := range rounds {
		l := &load{history: h, quota: 1 + random.IntN(maxQuota), due: make(chan struct{}), old: h.highest}
		stop := l.start(v.clients())
		select {
		case <-l.due:
		case <-time.After(rig.Patience):
			t.Fatalf("round %d: the acks have stalled", round)
		}
		v.crash()
		stop()
		v.recover()
		h.audit(v.clients())
		require.False(t, t.Failed(), "round %d", round)
	}
	awaitTrim(t, v.clients(), first.ledger)
}

func awaitTrim(t *testing.T, clients rig.Clients, ledger int64) {
	type stats struct{ Ledgers []struct{ LedgerID int64 } }
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(sweepInterval) {
		if rig.Get[stats](clients, "/admin/v2/persistent/public/default/"+topic+"/internalStats").Ledgers[0].LedgerID > ledger {
			return
		}
		require.True(t, time.Now().Before(deadline), "ledger %d is never trimmed", ledger)
	}
}
