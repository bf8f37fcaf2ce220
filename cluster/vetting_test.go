package cluster

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/logdir"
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
