package admin_test

import (
	"encoding/base64"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/test/pki"
	"github.com/geminga-mq/geminga/test/rig"
)

const grantsPath = "/admin/v2/namespaces/public/default/permissions"

var wildcard = regexp.MustCompile(`\{[^}]*\}`)

// requestFor fills in a pattern, so that all that it names is in public/default.
func requestFor(pattern string) (method, path string) {
	method, path, _ = strings.Cut(pattern, " ")
	path = strings.NewReplacer("{tenant}", "public", "{namespace}", "default", "{domain}", "persistent", "{$}", "").Replace(path)
	return method, wildcard.ReplaceAllString(path, "1") + "?topic=orders&subscription=billing&namespace=public/default"
}

func TestEveryRouteRefusesAllWhoFallShortOfItsRule(t *testing.T) {
	t.Parallel()
	n := rig.StartGuarded(t)
	n.Must("POST", "/admin/v2/tenants/public", `{"adminRoles": ["owner"]}`)
	n.Must("PUT", "/admin/v2/tenants/other", `{"adminRoles": ["neighbour"]}`)
	n.Must("POST", grantsPath+"/writer", `["produce"]`)
	n.Must("POST", grantsPath+"/reader", `["consume"]`)
	fallShort := map[auth.Rule][]string{
		auth.Public: nil, auth.AnyRole: nil,
		auth.Lookup:      {"neighbour"},
		auth.Produce:     {"neighbour", "reader"},
		auth.Consume:     {"neighbour", "writer"},
		auth.TenantAdmin: {"neighbour", "reader", "writer"},
		auth.Superuser:   {"neighbour", "reader", "writer", "owner"},
	}
	rules := admin.Rules()
	require.Greater(t, len(rules), 100)
	const body = `{"topic": "orders"}`
	var public []string
	for _, pattern := range slices.Sorted(maps.Keys(rules)) {
		rule := rules[pattern]
		require.Contains(t, fallShort, rule, "%s has no rule", pattern)
		method, path := requestFor(pattern)
		if rule == auth.Public {
			public = append(public, pattern)
			continue
		}
		status, answer := n.As("", method, path, body)
		require.Equal(t, http.StatusUnauthorized, status, "%s: %s", pattern, answer)
		for _, role := range fallShort[rule] {
			status, answer := n.As(role, method, path, body)
			require.Equal(t, http.StatusForbidden, status, "%s as %s: %s", pattern, role, answer)
		}
	}
	require.ElementsMatch(t, []string{"GET /healthz", "GET /readyz", "GET /api/v1/whoami", "GET /{$}", "GET /console/{file...}"}, public)
}

// The list of routes is whole only if there is one way onto the mux.
func TestRoutesAreRegisteredInOnePlace(t *testing.T) {
	for _, file := range must(filepath.Glob("*.go"))(t) {
		if file != "admin.go" && file != "routing.go" && !strings.HasSuffix(file, "_test.go") {
			require.NotRegexp(t, `s\.mux\b|s\.register\(`, string(must(os.ReadFile(file))(t)), file)
		}
	}
}

func TestGrantsAllowWhatTheySayAndNoMore(t *testing.T) {
	t.Parallel()
	n := rig.StartGuarded(t)
	expect := func(want int, role, method, path, body string) {
		t.Helper()
		status, answer := n.As(role, method, path, body)
		require.Equal(t, want, status, answer)
	}
	n.Must("POST", "/admin/v2/tenants/public", `{"adminRoles": ["owner"]}`)
	expect(204, "owner", "PUT", topics+"/orders/partitions", "2")
	expect(204, "owner", "POST", topics+"/orders/permissions/app", `["consume"]`)
	expect(204, "owner", "POST", grantsPath+"/app", `["produce"]`)
	expect(412, "owner", "POST", grantsPath+"/app", `["fly"]`)
	expect(412, "owner", "POST", grantsPath+"/a%00b", `["produce"]`)
	expect(404, "owner", "POST", "/admin/v2/namespaces/public/none/permissions/app", `["produce"]`)
	n.Restart()
	require.JSONEq(t, `{"app": ["produce"]}`, n.Must("GET", grantsPath, ""))
	require.JSONEq(t, `{"app": ["consume", "produce"]}`, n.Must("GET", topics+"/orders-partition-1/permissions", ""))
	require.Contains(t, n.Must("GET", "/admin/v2/namespaces/public/default", ""), `"destination_auth":{"persistent://public/default/orders":{"app":["consume"]}}`)

	expect(204, "app", "PUT", topics+"/orders-partition-1/subscription/a", "")
	expect(403, "app", "PUT", topics+"/orders2/subscription/a", "")
	expect(403, "app", "PUT", "/admin/v2/non-persistent/public/default/orders/subscription/a", "")

	expect(204, "owner", "POST", grantsPath+"/subscription/b", `["billing"]`)
	require.JSONEq(t, `{"b": ["billing"]}`, n.Must("GET", grantsPath+"/subscription", ""))
	expect(403, "app", "PUT", topics+"/orders/subscription/b", "")
	expect(403, "billing", "PUT", topics+"/orders/subscription/b", "")
	expect(204, "owner", "DELETE", grantsPath+"/b/billing", "")
	n.Restart()
	require.JSONEq(t, `{"b": []}`, n.Must("GET", grantsPath+"/subscription", ""))
	expect(403, "app", "PUT", topics+"/orders/subscription/b", "")
	expect(204, "owner", "POST", grantsPath+"/subscription/b", `["audit"]`)
	require.JSONEq(t, `{"b": ["audit"]}`, n.Must("GET", grantsPath+"/subscription", ""))
	expect(204, "owner", "DELETE", grantsPath+"/subscription/b/reservation", "")
	expect(412, "owner", "DELETE", grantsPath+"/subscription/b/reservation", "")
	expect(204, "app", "PUT", topics+"/orders/subscription/b", "")

	expect(204, "owner", "DELETE", topics+"/orders/partitions", "")
	require.JSONEq(t, `{"app": ["produce"]}`, n.Must("GET", topics+"/orders/permissions", ""))
	expect(200, "app", "GET", topics, "")
	expect(204, "owner", "DELETE", grantsPath+"/app", "")
	expect(403, "app", "GET", topics, "")

	expect(204, "owner", "PUT", "/admin/v2/namespaces/public/brief", `{"auth_policies": {"namespace_auth": {"app": ["consume"]}}}`)
	expect(200, "app", "GET", "/admin/v2/persistent/public/brief", "")
	expect(204, "owner", "DELETE", "/admin/v2/namespaces/public/brief", "")
	expect(204, "owner", "PUT", "/admin/v2/namespaces/public/brief", "")
	expect(403, "app", "GET", "/admin/v2/persistent/public/brief", "")
}

func TestAPageUnderAnotherNameOrOriginGetsNothing(t *testing.T) {
	node, _ := start(t, func(cfg *config.Config) { cfg.Listen.AllowedHosts = []string{"mq.example"} })
	for _, tt := range []struct {
		path   string
		header http.Header
		want   int
	}{
		{topics, http.Header{"Host": {"page.example:8080"}}, 403},
		{topics, http.Header{"Host": {"localhost.page.example"}}, 403},
		{topics, http.Header{"Origin": {"http://page.example"}}, 403},
		{topics, http.Header{"Origin": {"null"}}, 403},
		{topics, http.Header{"Sec-Fetch-Site": {"same-site"}}, 403},
		{topics, http.Header{"Sec-Fetch-Site": {"cross-site"}, "Sec-Fetch-Mode": {"navigate"}}, 403},
		{"/healthz", http.Header{"Sec-Fetch-Site": {"cross-site"}, "Sec-Fetch-Mode": {"navigate"}}, 200},
		{topics, http.Header{"Origin": {node.AdminURL}}, 200},
		{topics, http.Header{"Host": {"MQ.example.:80"}}, 200},
		{topics, http.Header{"Host": {"[::1]"}}, 200},
	} {
		status, answer := rig.Request(t, &http.Transport{}, "GET", node.AdminURL+tt.path, "", tt.header)
		require.Equal(t, tt.want, status, "%v: %s", tt.header, answer)
	}
}

func TestEachMethodProvesARoleOverHTTPS(t *testing.T) {
	t.Parallel()
	ca := pki.Authority(t)
	server := ca.Server(t, "mq.example")
	n := rig.StartGuarded(t, func(cfg *config.Config) {
		cfg.TLS = config.TLS{Cert: server.File, Key: server.KeyFile, ClientCA: ca.File}
		cfg.Auth.HtpasswdFile, cfg.Auth.AnonymousRole = pki.File(t, pki.Password(t, "ann", "a:b")), "guest"
	})
	whoami := func(certificate *pki.Certificate, authorization string) string {
		settings := ca.Trusted()
		if certificate != nil {
			settings.Certificates = append(settings.Certificates, certificate.Certificate)
		}
		_, answer := rig.Request(t, &http.Transport{TLSClientConfig: settings}, "GET", n.TLSAdminURL+"/api/v1/whoami", "",
			http.Header{"Authorization": {authorization}, "Host": {"mq.example"}})
		return answer
	}
	basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
	bob := ca.Client(t, "bob", time.Hour)
	require.JSONEq(t, `{"authentication": true, "methods": ["basic", "tls", "token"], "role": "guest", "anonymous": true, "superuser": false}`, whoami(nil, ""))
	require.Contains(t, whoami(bob, ""), `"role":"bob"`)
	require.Contains(t, whoami(bob, basic("ann:a:b")), `"role":"ann"`)
	require.Contains(t, whoami(nil, "bearer "+n.Secret.Token(t, rig.Root)), `"superuser":true`)
	require.Contains(t, whoami(bob, basic("ann:a")), "password is wrong")
	require.Contains(t, whoami(pki.Authority(t).Client(t, rig.Root, time.Hour), ""), "certificate is not accepted")
	require.Contains(t, n.Must("GET", "/lookup/v2/topic/persistent/public/default/orders", ""), `"brokerUrlTls":"`+n.TLSURL)
}

func TestChangesAreLoggedWithTheirRoleAndWithoutSecrets(t *testing.T) {
	t.Parallel()
	n, file := rig.NewGuarded(t), must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	defer file.Close()
	n.Log = slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug}))
	n.Start()
	n.Must("PUT", topics+"/orders", "")
	n.Must("GET", topics+"/orders/stats", "")
	n.As("app", "DELETE", topics+"/orders?force=true", "")
	forged := pki.NewSecret().Token(t, rig.Root)
	status, answer := call(t, "DELETE", n.AdminURL+topics+"/orders", "", http.Header{"Authorization": {"Bearer " + forged}})
	require.Equal(t, http.StatusUnauthorized, status)
	n.Stop()

	log := string(must(os.ReadFile(file.Name()))(t))
	require.Regexp(t, `"admin change" role=root address=\S+ method=PUT path=`+topics+`/orders outcome=done`, log)
	require.Regexp(t, `"admin change" role=app address=\S+ method=DELETE path="`+topics+`/orders\?force=true" outcome="not authorized"`, log)
	require.Equal(t, 2, strings.Count(log, "admin change"))
	require.Equal(t, 2, strings.Count(log, "access refused"))
	for _, secret := range slices.Concat(strings.Split(forged, "."), strings.Split(n.Secret.Token(t, rig.Root), "."), []string{string(n.Secret)}) {
		require.NotContains(t, log+string(answer), secret)
	}
}
