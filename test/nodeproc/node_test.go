//go:build process

package nodeproc

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRestartKeepsTheAddressAndTheLog(t *testing.T) {
	n := StartForTest(t, nil)
	require.ErrorContains(t, n.Restart(t.Context()), "still running")

	for _, end := range []func() error{n.Kill, n.Stop} {
		require.NoError(t, end())
		require.False(t, n.Ready(t.Context()))
		require.NoError(t, n.Restart(t.Context()))
		require.True(t, n.Ready(t.Context()))
	}
	require.Equal(t, 3, strings.Count(n.Log(), `"msg":"ready"`))
}

func TestADeathThatNobodyAskedForIsReported(t *testing.T) {
	n := StartForTest(t, nil)
	n.process.kill()
	require.ErrorContains(t, n.Kill(), "had already ended")
}

func TestAFailedStartQuotesTheLog(t *testing.T) {
	binary, err := Binary()
	require.NoError(t, err)
	_, err = Start(t.Context(), binary, t.TempDir(), Settings{"listen.no_such_key": 1})
	require.ErrorContains(t, err, "ended before it was ready")
	require.ErrorContains(t, err, "no_such_key")
}

func TestTheShellsSettingsDoNotReachTheNode(t *testing.T) {
	elsewhere := t.TempDir() + "/data"
	t.Setenv("GEMINGA_NODE_DATA_DIR", elsewhere)
	n := StartForTest(t, nil)
	require.DirExists(t, n.DataDir())
	require.NoDirExists(t, elsewhere)
}

func TestEveryNodeOfAClusterKnowsTheOthers(t *testing.T) {
	c := ClusterForTest(t, 3, nil)
	require.NoError(t, c.Start(t.Context()))
	added, err := c.Add(t.Context(), nil)
	require.NoError(t, err)
	view, err := added.Status(t.Context())
	require.NoError(t, err)
	require.Len(t, view.Nodes, 4)
	require.NoError(t, c.Stop())
}
