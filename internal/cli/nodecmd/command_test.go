package nodecmd

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/config"
)

func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "geminga.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func check(t *testing.T, args ...string) (string, error) {
	var out strings.Builder
	cmd := New("node")
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetOut(&out)
	cmd.SetArgs(append(args, "--check"))
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func TestCheckPrintsTheEffectiveSettingsAndStartsNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	var out string
	t.Run("with variables", func(t *testing.T) {
		t.Setenv("GEMINGA_LISTEN_HTTP", "2002")
		t.Setenv("GEMINGA_LISTEN_PULSAR", "2001")
		var err error
		out, err = check(t, "--config", file(t, "node: {name: n1}\nlisten: {pulsar: 1001, http: 1002}"), "--pulsar-port", "3001", "--data-dir", dir)
		require.NoError(t, err)
	})

	printed, err := config.Load(file(t, out), nil)
	require.NoError(t, err)
	require.Equal(t, "n1", printed.Node.Name)
	require.Equal(t, 2002, printed.Listen.HTTP)
	require.Equal(t, 3001, printed.Listen.Pulsar)
	require.NoDirExists(t, dir)
}

func TestCheckNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		"listen.http":   {"--config", file(t, "listen: {htpp: 80}")},
		"1 to 65535":    {"--http-port", "70000"},
		"missing.yaml":  {"--config", filepath.Join(t.TempDir(), "missing.yaml")},
		"with --config": {"geminga.yaml"},
	} {
		out, err := check(t, args...)
		require.ErrorContains(t, err, want)
		require.Empty(t, out)
	}
}
