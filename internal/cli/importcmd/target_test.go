package importcmd_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/importer"
	"github.com/geminga-mq/geminga/test/rig"
)

func TestPoliciesOverTheTargetsOwnTopicsChangeOnlyIfAsked(t *testing.T) {
	from, to := pair(t)
	subscribe(from, "orders", "s")
	from.Do("POST", public+"/messageTTL", 3600)
	from.Do("POST", public+"/permissions/subscription/s", []string{"app"})
	subscribe(to, "mine", "s")
	refused(t, from, to, "the topic mine", "message_ttl from none to 3600", `the roles of subscription "s" from [] to ["app"]`, "--override-policies")

	require.Contains(t, importing(t, cli.OK, from.AdminURL, readOnly(t, to), "--override-policies", "--dry-run"),
		"would set   public/default: message_ttl from none to 3600")
	require.Contains(t, importing(t, cli.OK, from.AdminURL, to.AdminURL, "--override-policies"), "set         public/default: message_ttl from none to 3600")
	require.NotContains(t, importing(t, cli.OK, from.AdminURL, to.AdminURL), "set   ")

	to.Do("DELETE", topics+"mine?force=true", nil)
	from.Do("POST", public+"/messageTTL", 7200)
	require.Contains(t, importing(t, cli.OK, from.AdminURL, to.AdminURL), "message_ttl from 3600 to 7200")

	// An imported topic is the target's own once a client has written to it.
	sendNumbers(t, to, "orders", 0, 1)
	from.Do("POST", public+"/messageTTL", 1)
	refused(t, from, to, "the topic orders", "message_ttl from 7200 to 1")
}

func TestTheTargetsResourceGroupChangesOnlyIfAsked(t *testing.T) {
	from, to := pair(t)
	const group = "/admin/v2/resourcegroups/slow"
	from.Do("PUT", group, map[string]int{"publishRateInMsgs": 1111})
	from.Do("POST", public+"/resourcegroup", "slow")
	to.Do("PUT", group, map[string]int{"publishRateInMsgs": 2222})
	require.Contains(t, importing(t, importer.Incomplete, from.AdminURL, to.AdminURL), "left out    resource group slow")
	require.Contains(t, string(to.Do("GET", group, nil)), "2222")
	require.Contains(t, importing(t, cli.OK, from.AdminURL, to.AdminURL, "--override-policies"), "set         resource group slow")
	require.Contains(t, string(to.Do("GET", group, nil)), "1111")
}

func TestRoutesThatAnswerWithBareTextOrZeroDoNoHarm(t *testing.T) {
	from, to := pair(t)
	likePulsar := func(n *rig.Node) string {
		node, err := url.Parse(n.AdminURL)
		require.NoError(t, err)
		proxy, routes := httputil.NewSingleHostReverseProxy(node), http.NewServeMux()
		proxy.Transport = rig.HTTP.Transport
		routes.Handle("/", proxy)
		for route, text := range map[string]string{"/resourcegroup": "slow", "/maxTopicsPerNamespace": "0"} {
			routes.HandleFunc("GET "+public+route, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) })
		}
		server := httptest.NewServer(routes)
		t.Cleanup(server.Close)
		return server.URL
	}
	from.Do("PUT", "/admin/v2/resourcegroups/slow", map[string]int{"publishRateInMsgs": 1111})
	from.Do("POST", public+"/resourcegroup", "slow")
	from.Do("POST", public+"/maxTopicsPerNamespace", 9)
	from.Do("POST", public+"/maxMessageSize", 500)
	source, target := likePulsar(from), likePulsar(to)
	out := importing(t, cli.OK, source, target)
	for _, change := range []string{`resource_group from none to "slow"`, "max_topics from none to 9", "max_message_size from none to 500"} {
		require.Contains(t, out, change)
	}
	require.NotContains(t, importing(t, cli.OK, source, target), " from ")
}

func TestATopicMadeBeforehandKeepsItsPolicies(t *testing.T) {
	from, to := pair(t)
	const retention = `{"retentionTimeInMinutes":60,"retentionSizeInMB":10}`
	subscribe(from, "orders", "s")
	sendNumbers(t, from, "orders", 0, 3)
	from.Do("POST", topics+"orders/messageTTL", 3600)
	to.Do("PUT", topics+"orders", nil)
	to.Do("POST", topics+"orders/retention", json.RawMessage(retention))
	to.Do("POST", topics+"orders/messageTTL", 7200)
	refused(t, from, to, "message_ttl from 7200 to 3600")

	// A run that stops while they are lifted does not lose them.
	from.Do("DELETE", topics+"orders/messageTTL", nil)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	status, out := execute(ctx, from.AdminURL, watched(t, to, func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/subscription/s") {
			stop()
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}
	}))
	require.Equal(t, cli.Failed, status, out)
	require.Contains(t, string(to.Do("GET", topics+"orders/retention", nil)), "-1")
	importing(t, cli.OK, from.AdminURL, to.AdminURL)
	require.JSONEq(t, retention, string(to.Do("GET", topics+"orders/retention", nil)))
	require.JSONEq(t, "7200", string(to.Do("GET", topics+"orders/messageTTL", nil)))

	// Nor is one lost that is set between runs, even to the value that a run lifts it to.
	to.Do("POST", topics+"orders/deduplicationEnabled", true)
	from.Do("POST", topics+"orders/messageTTL", 3600)
	require.Contains(t, importing(t, cli.OK, from.AdminURL, to.AdminURL), "orders: message_ttl from 7200 to 3600")
	require.JSONEq(t, "true", string(to.Do("GET", topics+"orders/deduplicationEnabled", nil)))
	require.JSONEq(t, retention, string(to.Do("GET", topics+"orders/retention", nil)))
	require.Equal(t, "0 1 2", backlog(t, to, "orders", "s"))
}
