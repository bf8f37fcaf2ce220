package admin_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/test/rig"
)

// unfuzzed are the routes that take as long as they are told to, or are told of other hosts.
var unfuzzed = regexp.MustCompile(`(?i)/debug/|/clusters|offload|backup|import|replication`)

// FuzzRequest sends a route any name, query and body. The node is a new one each
// time, so that a failure depends on its input alone.
func FuzzRequest(f *testing.F) {
	patterns := slices.DeleteFunc(slices.Sorted(maps.Keys(admin.Rules())), unfuzzed.MatchString)
	for _, seed := range []struct{ route, name, query, body string }{
		{"PUT /admin/v2/namespaces/{tenant}/{namespace}", "1", "", `{"bundles": {"numBundles": 2}, "retention_policies": {"retentionTimeInMinutes": 1, "retentionSizeInMB": -1}}`},
		{"POST /admin/v2/tenants/{tenant}", "1", "", `{"adminRoles": ["a"], "allowedClusters": []}`},
		{"/permissions/{role}", "app", "", `["produce", "consume"]`},
		{"/resetcursor", "billing", "authoritative=true", `{"ledgerId": 1, "entryId": -1, "batchIndex": 2}`},
		{"/split", "0x00000000_0x40000000", "unload=true&splitAlgorithmName=range_equally_divide", ""},
		{"/schema", "1", "", `{"type": "JSON", "schema": "{\"type\": \"int\"}", "properties": {"a": "b"}}`},
		{"/examinemessage", "1", "initialPosition=earliest&messagePosition=1", ""},
		{"/api/v1/actors", "1", "topic=orders&subscription=billing&namespace=public/default&limit=2", "7"},
	} {
		route := slices.IndexFunc(patterns, func(pattern string) bool { return strings.HasSuffix(pattern, seed.route) })
		require.NotEqual(f, -1, route, seed.route)
		f.Add(uint16(route), seed.name, seed.query, seed.body)
	}
	f.Fuzz(func(t *testing.T, route uint16, name, query, body string) {
		if len(name)+len(query) > 4<<10 {
			return // The HTTP server has a limit of its own.
		}
		node := rig.Start(t)
		node.Do("PUT", topics+"/orders/subscription/billing", nil)
		method, path, _ := strings.Cut(patterns[int(route)%len(patterns)], " ")
		path = strings.NewReplacer("{tenant}", "public", "{namespace}", "default", "{domain}", "persistent", "{topic}", "orders", "{$}", "").Replace(path)
		values, _ := url.ParseQuery(query) // It keeps the pairs that are whole.
		path = wildcard.ReplaceAllLiteralString(path, url.PathEscape(name)) + "?" + values.Encode()

		status, answer := rig.Request(t, &http.Transport{}, method, node.AdminURL+path, body, nil)

		require.NotEqual(t, http.StatusInternalServerError, status, "%s %s: %s", method, path, answer)
		if status >= http.StatusBadRequest && !strings.HasPrefix(path, "/console/") {
			var refusal struct{ Reason string }
			require.NoError(t, json.Unmarshal([]byte(answer), &refusal), "%s %s: %s", method, path, answer)
			require.NotEmpty(t, refusal.Reason)
		}
		node.Do("GET", "/admin/v2/tenants", nil)
	})
}
