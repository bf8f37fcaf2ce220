package cluster

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/names"
)

func TestWhenWhatIsSetAsideMayGo(t *testing.T) {
	for _, tt := range []struct {
		story, nodes, keepers, owner string
		want                         bool
	}{
		{"all is well", "a b c", "a b c", "b", true},
		{"no node serves the bundle", "a b c", "a b c", "", false},
		{"this node has no copy yet", "a:empty b c", "a b c", "b", false},
		{"or one that has yet to meet its gap", "a:behind b c", "a b c", "b", false},
		{"others keep the bundle now", "a b c d", "b c d", "b", true},
		{"but too few of them", "a b c:dead d:empty", "b c d", "b", false},
		{"the owner is damaged", "a b:damaged c", "a b c", "b", false},
		{"another keeper is", "a b c:damaged", "a b c", "b", true},
	} {
		r := reviewOf(tt.nodes, tt.keepers)
		if tt.owner != "" {
			r.node(tt.owner).Owned = map[uint32]*ownership{theBundle.Number: {Bundle: theBundle, Epoch: logEnd - 1, Keepers: r.mark.Keepers}}
		}
		require.Equal(t, tt.want, replenished(r.census, []names.Bundle{theBundle}, 3), tt.story)
	}
}

func TestDamagedNodesTakeTurns(t *testing.T) {
	r := reviewOf("a:damaged b:damaged c", "a b c")
	require.NoError(t, awaitsTurn(r.census))
	r.self = "b"
	require.ErrorContains(t, awaitsTurn(r.census), "is damaged too, and goes first")

	r = reviewOf("a:damaged:dead b:damaged c", "a b c")
	r.self = "b"
	require.NoError(t, awaitsTurn(r.census))
}

func TestADamagedKeeperIsGivenNoBundle(t *testing.T) {
	r := reviewOf("a b:damaged c", "a b c")
	require.Equal(t, []node{r.node("c")}, successors(r.census, r.mark))
	require.Empty(t, r.chooseHeir("b"))
}
