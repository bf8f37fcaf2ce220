package cluster

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/persistence"
)

// A silentLog counts the records that it is asked for, and gives none.
type silentLog struct {
	persistence.Chain
	fetches int
}

func (l *silentLog) Get(context.Context, uint64) ([]byte, error) {
	l.fetches++
	return nil, os.ErrDeadlineExceeded
}

func TestAKeeperThatIsBehindFetchesOnlyOnceOffersHaveStopped(t *testing.T) {
	c, log := reviewOf("a b", "a b").census, &silentLog{}
	c.self, c.nodes[0].Owned = "b", map[uint32]*ownership{theBundle.Number: {Bundle: theBundle}}
	mark := persistence.Mark{Bundle: theBundle, Sequence: logEnd / 2, Owner: "a"}
	k := &keeper{member: &Member{roster: &roster{}}, bundle: theBundle, replica: new(persistence.Store).Replica(mark, log)}
	k.member.roster.current.Store(c)

	k.take(t.Context(), offer{sequence: mark.Sequence})
	k.tend(t.Context())
	require.Zero(t, log.fetches)
	k.tend(t.Context())
	require.Equal(t, 1, log.fetches)
}
