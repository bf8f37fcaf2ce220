package admin_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsaradmin/pkg/utils"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

var oddNames = []string{"a b", "a+b", "100%", "a%20b", "注文", "a:b"}

func TestAdminClientReachesOddNames(t *testing.T) {
	node, admin := start(t)
	for _, name := range oddNames {
		subscription := name + "/" + name
		require.NoError(t, admin.Subscriptions().Create(topic(t, name), subscription, utils.Earliest))
		require.Equal(t, []string{subscription}, rig.Get[[]string](node.Clients, topics+"/"+url.PathEscape(name)+"/subscriptions"))
		require.NoError(t, admin.Subscriptions().ResetCursorToTimestamp(topic(t, name), subscription, 1))
		require.NoError(t, admin.Subscriptions().Delete(topic(t, name), subscription))
	}
}

// It is not parallel: given an http:// URL, the Go client writes to
// http.DefaultTransport, which the admin client of every other test reads.
func TestHTTPLookupFindsThePartitionsOfOddNames(t *testing.T) {
	node := rig.Start(t)
	// There is just one, since a second would write while the first still dials.
	overHTTP := rig.Clients{T: t, URL: node.AdminURL}.Client()
	for _, name := range oddNames {
		node.Do(http.MethodPut, topics+"/"+url.PathEscape(name)+"/partitions", 2)
		id := send(t, must(overHTTP.CreateProducer(pulsar.ProducerOptions{Topic: name}))(t), "hello")[0]
		require.Contains(t, []int32{0, 1}, id.PartitionIdx(), name)
	}
}

func TestJavaClientsWriteASpaceAsPlus(t *testing.T) {
	node, _ := start(t)
	java := http.Header{"User-Agent": {"Pulsar-Java-v4.0.0"}}
	for _, name := range oddNames {
		path := topics + "/" + url.QueryEscape(name) + "/subscription/" + url.QueryEscape(url.QueryEscape(name+"/s"))
		status, answer := call(t, http.MethodPut, node.AdminURL+path, "", java)
		require.Equal(t, http.StatusNoContent, status, "%s", answer)
		require.Equal(t, []string{name + "/s"}, rig.Get[[]string](node.Clients, topics+"/"+url.PathEscape(name)+"/subscriptions"))
	}
}

// The Java client would look for a way to read the body, and never finish the call.
func TestAChangedSettingIsAnsweredWithNoContentType(t *testing.T) {
	node, _ := start(t)
	answer := exchange(t, http.MethodPost, node.AdminURL+"/admin/v2/brokers/configuration/allowAutoTopicCreation/false")
	require.Empty(t, answer.Values("Content-Type"))
}

func TestAnEntrysHeadersAreThoseThatTheJavaClientReads(t *testing.T) {
	node, _ := start(t)
	sent := func(opts pulsar.ProducerOptions, m *pulsar.ProducerMessage) http.Header {
		must(node.Producer(opts).Send(t.Context(), m))(t)
		return exchange(t, http.MethodGet, node.AdminURL+topics+"/"+opts.Topic+"/examinemessage")
	}
	ordered := sent(pulsar.ProducerOptions{Topic: "ordered", DisableBatching: true}, &pulsar.ProducerMessage{Payload: []byte("v"), OrderingKey: "k"})
	require.Equal(t, "aw==", ordered.Get("X-Pulsar-Base64-ordering-key"))
	require.Empty(t, ordered.Values("X-Pulsar-null-value"))
	typed := sent(pulsar.ProducerOptions{Topic: "typed", Schema: pulsar.NewStringSchema(nil)}, &pulsar.ProducerMessage{Value: "v"})
	require.Equal(t, "AAAAAAAAAAA=", typed.Get("X-Pulsar-Base64-schema-version-b64encoded"))
}

// exchange returns the headers of a call that must succeed.
func exchange(t *testing.T, method, url string) http.Header {
	t.Helper()
	transport := &http.Transport{DisableKeepAlives: true}
	answer, err := transport.RoundTrip(must(http.NewRequestWithContext(t.Context(), method, url, nil))(t))
	require.NoError(t, err)
	require.NoError(t, answer.Body.Close())
	require.Equal(t, http.StatusOK, answer.StatusCode)
	return answer.Header
}
