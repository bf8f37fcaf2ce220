package topics

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/policy"
)

func TestTimeUnusedCountsAfreshOnceAPolicyIsBack(t *testing.T) {
	for name, tt := range map[string]struct {
		set  policy.Set
		gone func(*governed) bool
	}{
		"subscription": {
			policy.SubscriptionExpiry.With(policy.Set{}, 60),
			func(g *governed) bool { return len(g.replayed().stored) == 0 },
		},
		"topic": {
			policy.InactiveTopics.With(policy.Set{}, policy.Inactivity{Delete: true, After: 3600, Mode: policy.WhenCaughtUp}),
			func(g *governed) bool { return g.deleted },
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGoverned(t, tt.set)
			g.create()
			for _, set := range []policy.Set{{}, tt.set} {
				g.sleep(40 * time.Minute)
				require.Nil(t, g.core)
				g.set = set
				g.tell(Housekeeping{})
			}
			g.sleep(time.Hour - time.Second)
			require.False(t, tt.gone(g))
			g.sleep(time.Second)
			require.True(t, tt.gone(g))
		})
	}
}

func TestTimeUnusedCountsAfreshOnceASubscriptionIsReplicatedNoMore(t *testing.T) {
	g := newGoverned(t, policy.SubscriptionExpiry.With(policy.Set{}, 60))
	g.create()
	for _, on := range []bool{true, false} {
		g.sleep(40 * time.Minute)
		g.tell(Replicate{Subscription: "s", State: &on})
	}
	g.sleep(time.Hour - time.Second)
	require.Len(t, g.replayed().stored, 1)
	g.sleep(time.Second + g.settings.SweepInterval)
	require.Empty(t, g.replayed().stored)
}
