package importcmd_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/test/pki"
	"github.com/geminga-mq/geminga/test/rig"
)

func TestPoliciesAndGrantsCarryOverAndDoNotStopTheCopy(t *testing.T) {
	from, to := pair(t)
	const (
		shop  = "/admin/v2/namespaces/shop/eu"
		sales = "/admin/v2/persistent/shop/eu/sales"
	)
	from.Do("PUT", "/admin/v2/tenants/shop", map[string][]string{"adminRoles": {"boss"}})
	from.Do("PUT", shop, nil)
	from.Do("PUT", "/admin/v2/namespaces/shop/us", nil)
	from.Do("PUT", "/admin/v2/resourcegroups/slow", map[string]int{"publishRateInMsgs": 5000})
	from.Do("PUT", sales, map[string]string{"owner": "ann"})
	from.Do("PUT", "/admin/v2/non-persistent/shop/eu/ticks/partitions", 2)
	from.Do("PUT", sales+"/subscription/audit", map[string]any{"properties": map[string]string{"team": "x"}})
	sendNumbers(t, from, "shop/eu/sales", 0, 20)
	for path, value := range map[string]string{
		shop + "/retention":                      `{"retentionTimeInMinutes":60,"retentionSizeInMB":10}`,
		shop + "/backlogQuota":                   `{"limitSize":10,"policy":"producer_exception"}`,
		shop + "/publishRate":                    `{"publishThrottlingRateInMsg":1,"publishThrottlingRateInByte":1}`,
		shop + "/resourcegroup":                  `"slow"`,
		shop + "/permissions/app":                `["consume","produce"]`,
		shop + "/permissions/subscription/audit": `["app"]`,
		sales + "/permissions/guest":             `["consume"]`,
		sales + "/maxMessageSize":                `10`,
		sales + "/maxProducers":                  `3`,
	} {
		from.Do("POST", path, json.RawMessage(value))
	}
	from.Do("PUT", shop+"/properties", map[string]string{"cost": "42"})

	out := importing(t, cli.OK, readOnly(t, from), readOnly(t, to), "--dry-run")
	require.Contains(t, out, "would copy  persistent://shop/eu/sales: 20 entries")
	require.Contains(t, out, "nothing was written")

	require.Contains(t, importing(t, cli.OK, readOnly(t, from), to.AdminURL, "--namespace", "shop/eu"), "sales: 20 entries")
	for _, path := range []string{
		"/admin/v2/tenants/shop", "/admin/v2/resourcegroups/slow", shop, shop + "/properties",
		sales + "/subscription/audit/properties", sales + "/maxMessageSize", sales + "/maxProducers", sales + "/retention",
		sales + "/backlogQuotaMap", sales + "/publishRate", sales + "/deduplicationEnabled",
	} {
		require.Equal(t, string(from.Do("GET", path, nil)), string(to.Do("GET", path, nil)), path)
	}
	require.Equal(t, 2, rig.Get[struct{ Partitions int }](to.Clients, "/admin/v2/non-persistent/shop/eu/ticks/partitions").Partitions)
	require.Equal(t, "ann", rig.Get[map[string]string](to.Clients, sales+"/properties")["owner"])
	require.Equal(t, []string{"shop/eu"}, rig.Get[[]string](to.Clients, "/admin/v2/namespaces/shop"))
	importing(t, cli.OK, from.AdminURL, to.AdminURL, "--tenant", "shop")
	require.Equal(t, []string{"shop/eu", "shop/us"}, rig.Get[[]string](to.Clients, "/admin/v2/namespaces/shop"))
}

func TestItGoesOnAfterStopsAllAlongTheWay(t *testing.T) {
	from, to := pair(t)
	subscribe(from, "orders", "s")
	ids := sendNumbers(t, from, "orders", 0, 10)
	ackOrders(t, from, "s", ids[0], ids[4])
	stops := 0
	for ; ; stops++ {
		ctx, stop := context.WithCancel(t.Context())
		var writes atomic.Int64
		status, out := execute(ctx, from.AdminURL, watched(t, to, func(r *http.Request) {
			if r.Method != http.MethodGet && writes.Add(1) > int64(stops) {
				stop()
				_, _ = io.Copy(io.Discard, r.Body)
				<-r.Context().Done() // The write never arrives.
			}
		}))
		stop()
		if status == cli.OK {
			break
		}
		require.Contains(t, out, "run the import again to go on")
	}
	require.Greater(t, stops, 3)
	require.Equal(t, "1 2 3 5 6 7 8 9", backlog(t, to, "orders", "s"))
	require.Empty(t, to.Do("GET", topics+"orders/retention", nil))
}

func TestATopicThatCannotBeCopiedFailsAlone(t *testing.T) {
	from, to := pair(t)
	for _, topic := range []string{"used", "split", "fine"} {
		subscribe(from, topic, "s")
		sendNumbers(t, from, topic, 0, 2)
	}
	subscribe(to, "used", "s")
	sendNumbers(t, to, "used", 7, 8)
	to.Do("PUT", topics+"split/partitions", 2)
	for _, args := range [][]string{{"--dry-run"}, nil} {
		out := importing(t, cli.Failed, from.AdminURL, to.AdminURL, args...)
		require.Contains(t, out, "used: the target's has messages that no import put there")
		require.Contains(t, out, "split: it has 0 partitions at the source and 2 at the target")
	}
	require.Equal(t, "7", backlog(t, to, "used", "s"))
	require.Empty(t, to.Do("GET", topics+"used/retention", nil))
	require.Equal(t, "0 1", backlog(t, to, "fine", "s"))
}

func TestEachSideHasItsOwnTokenAndAuthority(t *testing.T) {
	t.Parallel()
	secured := func() (g rig.Guarded, authority, token string) {
		ca := pki.Authority(t)
		own := ca.Server(t)
		g = rig.StartGuarded(t, func(c *config.Config) { c.TLS.Cert, c.TLS.Key = own.File, own.KeyFile })
		return g, ca.File, pki.File(t, []byte(g.Secret.Token(t, rig.Root)))
	}
	from, fromCA, fromToken := secured()
	to, toCA, toToken := secured()
	from.Must("PUT", topics+"orders/subscription/s", "")
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: from.URL, Authentication: pulsar.NewAuthenticationTokenFromFile(fromToken)})
	require.NoError(t, err)
	defer client.Close()
	p, err := client.CreateProducer(pulsar.ProducerOptions{Topic: "orders"})
	require.NoError(t, err)
	send(t, p, &pulsar.ProducerMessage{Payload: []byte("paid")})

	run := func(want cli.Status, sourceCA, sourceToken, targetToken string, more ...string) string {
		return importing(t, want, from.TLSAdminURL, to.TLSAdminURL,
			append(more, "--from-ca", sourceCA, "--from-token-file", sourceToken, "--ca", toCA, "--token-file", targetToken)...)
	}
	require.Contains(t, run(cli.Denied, fromCA, toToken, toToken), "the source:")
	run(cli.Denied, fromCA, fromToken, fromToken)
	require.Contains(t, run(cli.Failed, toCA, fromToken, toToken), "--from-ca")
	require.Contains(t, run(cli.OK, fromCA, fromToken, toToken), "orders: 1 entry")
	send(t, p, &pulsar.ProducerMessage{Payload: []byte("paid")})
	require.Contains(t, run(cli.OK, fromCA, fromToken, toToken, "--from-service", from.TLSURL), "orders: 1 entry")
}

func TestMistakesWriteNothingAndHaveTheirStatuses(t *testing.T) {
	from, to := pair(t)
	target := readOnly(t, to)
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer down.Close()
	for _, args := range [][]string{{"--parallel", "0"}, {"--namespace", "shop"}, {"--tenant", ""}, {"--from-service", from.AdminURL}, {"--retry-for", "-1s"}} {
		importing(t, cli.BadUsage, from.AdminURL, target, args...)
	}
	importing(t, cli.BadUsage, from.URL, target)
	importing(t, cli.BadUsage, target+"/", target)
	importing(t, cli.NotFound, from.AdminURL, target, "--tenant", "nobody")
	importing(t, cli.NotFound, from.AdminURL, target, "--namespace", "public/nothing")
	importing(t, cli.Unavailable, down.URL, target)
}
