package cluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/catalog"
)

// A timeline is node a's roster of the members a, b and c.
type timeline struct {
	*roster
	view *catalog.View
	now  time.Time
}

func newTimeline(t *testing.T, more ...catalog.Command) *timeline {
	admissions := []catalog.Command{catalog.Admit{ID: "a", Name: "n1"}, catalog.Admit{ID: "b", Name: "n2"}, catalog.Admit{ID: "c", Name: "n3"}}
	l := &timeline{view: viewAfter(t, append(admissions, more...)...), now: time.Unix(1000, 0)}
	l.roster = newRoster("a", l.view, l.now)
	return l
}

// pass lets the given nodes beat for a while.
func (l *timeline) pass(d time.Duration, beats ...*heartbeat) *census {
	for end := l.now.Add(d); l.now.Before(end); {
		l.now = l.now.Add(beatInterval)
		for _, beat := range append(beats, &heartbeat{ID: "a"}) {
			l.hear(beat, l.view, l.now)
		}
	}
	return l.current.Load()
}

func TestASilentNodeIsSuspectedAndComesBack(t *testing.T) {
	l, b := newTimeline(t), &heartbeat{ID: "b"}
	first := l.pass(beatInterval, b)
	require.False(t, first.settled)
	c := l.pass(suspectAfter - beatInterval)
	require.True(t, c.settled && c.node("b").alive && c.quorate())
	require.False(t, c.node("c").alive)
	require.Equal(t, "n3", c.node("c").Name)
	_, open := <-first.outdated
	require.False(t, open)

	c = l.pass(beatInterval)
	require.False(t, c.node("b").alive || c.quorate())
	require.Equal(t, suspectAfter, c.node("b").silence)
	require.True(t, l.pass(beatInterval, b).quorate())
	require.False(t, l.pass(beatInterval, &heartbeat{ID: "b", Gone: true}).node("b").alive)
}

func TestANodeThatWasPausedBlamesNoOther(t *testing.T) {
	l := newTimeline(t)
	l.pass(time.Minute, &heartbeat{ID: "b"})
	l.now = l.now.Add(time.Hour)
	c := l.pass(beatInterval)
	require.False(t, c.settled)
	require.Zero(t, c.node("b").silence+c.node("c").silence)
}

func TestOnlyMembersMakeAMajority(t *testing.T) {
	l := newTimeline(t, catalog.SetMemberState{ID: "c", State: catalog.Removed})
	c := l.pass(time.Second, &heartbeat{ID: "c"}, &heartbeat{ID: "stranger"})
	require.False(t, c.quorate() || c.node("c").alive || c.node("stranger").eligible())
	require.Len(t, c.nodes, 4)
	require.Len(t, l.pass(forgetAfter+time.Second).nodes, 3)
}

func TestACensusNeverGoesBackToAnOlderCatalog(t *testing.T) {
	l := newTimeline(t)
	l.count(emptyView(), l.now)
	require.Same(t, l.view, l.current.Load().view)
}

func TestTheLiveOwnerOfTheHighestEpochWins(t *testing.T) {
	owning := func(id string, epoch uint64) *heartbeat {
		return &heartbeat{ID: id, Owned: map[uint32]*ownership{1: {Epoch: epoch}}}
	}
	l := newTimeline(t)
	owner, _ := l.pass(time.Second, owning("b", 9), owning("c", 4)).owner(1)
	require.Equal(t, "b", owner.ID)
	_, says := l.pass(suspectAfter).owner(1)
	require.Nil(t, says)
}

func TestConflicts(t *testing.T) {
	for _, tt := range []struct {
		change func(me, other *heartbeat)
		want   string
	}{
		{func(_, _ *heartbeat) {}, ""},
		{func(me, _ *heartbeat) { me.Cluster = "" }, ""},
		{func(_, other *heartbeat) { other.Name, other.Gone = "n1", true }, ""},
		{func(_, other *heartbeat) { other.Formats = []int{1, 2} }, ""},
		{func(me, other *heartbeat) { me.Cluster, other.Cluster, me.HasData = "", "", true }, ""},
		{func(_, other *heartbeat) { other.ClusterName = "west" }, `in the cluster "west"`},
		{func(_, other *heartbeat) { other.Cluster = "y" }, "belongs to another cluster"},
		{func(_, other *heartbeat) { other.ID = "a" }, "a copy of this data directory"},
		{func(_, other *heartbeat) { other.Name = "n1" }, "its own node.name"},
		{func(_, other *heartbeat) { other.Formats = []int{2} }, "one release at a time"},
		{func(me, _ *heartbeat) { me.Cluster, me.HasData = "", true }, "only one node can bring data"},
		{func(me, other *heartbeat) { me.Cluster, other.Cluster, me.HasData, other.HasData = "", "", true, true }, "only one node can bring data"},
	} {
		me := &heartbeat{ID: "a", Name: "n1", Cluster: "x", ClusterName: "east", Formats: formats}
		other := &heartbeat{ID: "b", Name: "n2", Cluster: "x", ClusterName: "east", Formats: formats}
		if tt.change(me, other); tt.want == "" {
			require.NoError(t, conflict(me, other))
		} else {
			require.ErrorContains(t, conflict(me, other), tt.want)
		}
	}
}

func TestAClusterIsShakenForAWhileAfterAMemberGoesDown(t *testing.T) {
	l, b := newTimeline(t), &heartbeat{ID: "b"}
	require.False(t, l.pass(2*suspectAfter, b).shaken, "c has never been heard")
	require.True(t, l.pass(suspectAfter).shaken)
	require.False(t, l.pass(shakenTime).shaken)
}
