package admincmd

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/test/rig"
)

func TestNoNameMeansTwoThings(t *testing.T) {
	t.Parallel()
	root := &cobra.Command{Use: "geminga"}
	root.AddCommand(New())
	for _, n := range nouns() {
		var verbs []string
		for _, v := range n.verbs {
			verbs = append(append(verbs, v.name), v.aliases...)
			owners := map[string]string{}
			for _, f := range v.flags {
				for _, spelling := range strings.Fields("--" + f.names) {
					if owner, taken := owners[spelling]; taken {
						assert.Equal(t, owner, f.name(), "%s %s %s", n.name, v.name, spelling)
					}
					owners[spelling] = f.name()
				}
			}
			cmd, _, err := root.Find([]string{"admin", n.name, v.name})
			require.NoError(t, err)
			for spelling := range refusals(cmd) {
				assert.NotContains(t, owners, spelling, "%s %s both takes and refuses it", n.name, v.name)
			}
		}
		slices.Sort(verbs)
		assert.Equal(t, slices.Compact(slices.Clone(verbs)), verbs, n.name)
	}
}

// The names are of nothing that exists, so every verb can run. Those that set a
// policy stop at its flags, and share their paths with those that get it.
func TestEveryVerbHasARoute(t *testing.T) {
	t.Parallel()
	node := rig.Start(t)
	samples := map[string]string{"NAMESPACE": "public/none", "TOPIC": "public/none/none", "N": "1", "AGE": "1h", "KEY=VALUE": "k=v", "TIME": "2030-01-31T16:00:00Z"}
	sample := func(name string) string {
		if text, ok := samples[name]; ok {
			return text
		}
		return "none"
	}
	for _, n := range nouns() {
		for _, v := range n.verbs {
			args := []string{"admin", n.name, v.name}
			for _, a := range v.args {
				args = append(args, sample(a.name))
			}
			for _, f := range v.flags {
				if f.required {
					args = append(args, "--"+f.name(), sample(f.kind.name))
				}
			}
			out, status := geminga(t.Context(), node.AdminURL, args...)
			assert.NotContains(t, out, "has no route", "%q", args)
			if v.run == nil {
				assert.NotEqual(t, cli.BadUsage, status, "%q: %s", args, out)
			}
		}
	}
}

func TestWhatIsNoNodeIsToldApart(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.NotFoundHandler())
	out, status := geminga(t.Context(), other.URL, "admin", "tenants", "get", "shop")
	require.Equal(t, cli.Failed, status, "another server's 404 says nothing of the tenant")
	require.Contains(t, out, "is it a node's listen.http?")

	hangUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	out, status = geminga(t.Context(), hangUp.URL, "admin", "tenants", "list")
	require.Equal(t, cli.Unavailable, status)
	require.Contains(t, out, "no answer from "+hangUp.URL)

	_, status = geminga(t.Context(), "pulsar://"+other.Listener.Addr().String(), "admin", "tenants", "list")
	require.Equal(t, cli.BadUsage, status)
	// Close would touch http.DefaultTransport.
	require.NoError(t, other.Config.Close())
	require.NoError(t, hangUp.Config.Close())
}
