package cluster

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/logdir"
	"github.com/geminga-mq/geminga/internal/mesh"
	"github.com/geminga-mq/geminga/persistence"
)

func TestWhenTheOthersCanSpareAServer(t *testing.T) {
	c := reviewOf("a b c d e f", "").census
	c.nodes[5].silence = scoutTime
	for _, tt := range []struct {
		story, servers, current, leader string
		spared                          bool
	}{
		{"they have all", "a b c", "b c", "b", true},
		{"one of them is behind", "a b c", "a b", "b", false},
		{"they have not elected", "a b c", "b c", "", false},
		{"one that still follows it answers", "a c", "a c", "a", false},
		{"it runs and leads, and they keep up", "a b c", "a b c", "a", true},
		{"three of five are enough", "a b c d e", "b c d", "b", true},
		{"one of them has just crashed too", "a b f", "b f", "b", false},
		{"it has no replica", "b c d", "b", "b", true},
	} {
		servers := strings.Fields(tt.servers)
		state := persistence.LogState{Name: "log", Replicas: max(3, len(servers)), Leader: tt.leader, Servers: servers, Current: strings.Fields(tt.current)}
		require.Equal(t, tt.spared, spares(c, "a", []string{"log"}, []persistence.LogState{state}) == nil, tt.story)
	}
	require.Error(t, spares(c, "a", []string{"log"}, nil), "no replica answers")
}

func TestHowLongFilesInDoubtStayOutOfUse(t *testing.T) {
	soon, needed := verdict{Objection: "an election"}, verdict{Objection: "no majority", Needed: true}
	require.True(t, waitsOn(logdir.Unproven, soon, 0))
	require.False(t, waitsOn(logdir.Unproven, soon, spareTime))
	require.False(t, waitsOn(logdir.Unproven, needed, 0))
	require.True(t, waitsOn(logdir.Torn, needed, 0))
	require.False(t, waitsOn(logdir.Torn, needed, spareTime))
	require.True(t, waitsOn(logdir.Damaged, needed, 1000*time.Hour))
}

func TestDamagedFilesGoOnceAllOthersRunAndStillCannotElect(t *testing.T) {
	stuck := verdict{Objection: "no leader", AllRun: true}
	require.True(t, discards(logdir.Damaged, stuck, spareTime))
	require.False(t, discards(logdir.Damaged, stuck, 0))
	require.False(t, discards(logdir.Damaged, verdict{Objection: "no leader"}, spareTime))
	require.False(t, discards(logdir.Torn, stuck, spareTime), "those are used")
	require.True(t, discards(logdir.Unproven, verdict{}, 0))
}

func TestWhenAnAilingReplicaIsGivenUp(t *testing.T) {
	broken, stuck := mesh.Ailment{Stream: "a", Cause: "stream not found"}, mesh.Ailment{Stream: "b", Behind: true, Last: 483}
	var seen chart
	since := map[string]int{}
	for check := 1; check <= 3*stuckChecks; check++ {
		ailments := []mesh.Ailment{
			broken, stuck, {Stream: "catching up", Behind: true, Last: uint64(check / 2)}, {Stream: "in the queue", Behind: true, Copying: true},
		}
		if check%brokenChecks != 0 {
			ailments = append(ailments, mesh.Ailment{Stream: "on and off", Cause: "stream not found"})
		}
		var chronic []mesh.Ailment
		seen, chronic = seen.next(ailments)
		for _, a := range chronic {
			since[a.Stream] = cmp.Or(since[a.Stream], check)
		}
	}
	require.Equal(t, map[string]int{"a": brokenChecks, "b": stuckChecks}, since)
}

func TestAPartitionExcusesAilments(t *testing.T) {
	broken, behind := mesh.Ailment{Stream: "a"}, mesh.Ailment{Stream: "b", Behind: true}
	l, b, c := newTimeline(t), &heartbeat{ID: "b"}, &heartbeat{ID: "c"}
	require.Equal(t, []mesh.Ailment{broken, behind}, ownFault(l.pass(suspectAfter, b, c), []mesh.Ailment{broken, behind}))
	require.Equal(t, []mesh.Ailment{broken}, ownFault(l.pass(suspectAfter, b), []mesh.Ailment{broken, behind}))
	require.Empty(t, ownFault(l.pass(suspectAfter), []mesh.Ailment{broken, behind}))
}
