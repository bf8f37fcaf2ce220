//go:build process

package console

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/observe"
	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/rig"
)

const topics = "/admin/v2/persistent/public/default/"

// start runs a node in a process of its own, since the console restarts its actors under live clients.
func start(t *testing.T, settings nodeproc.Settings) rig.Clients {
	n := nodeproc.StartForTest(t, settings)
	return rig.Clients{T: t, URL: n.URL(), AdminURL: n.AdminURL()}
}

func subscribe(node rig.Clients, topic, name string) {
	node.Do(http.MethodPut, topics+url.PathEscape(topic)+"/subscription/"+url.PathEscape(name), nil)
}

func send(node rig.Clients, topic string, count int, m pulsar.ProducerMessage) {
	p := node.Producer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true, Name: m.Key})
	for range count {
		_, err := p.Send(node.T.Context(), new(m))
		require.NoError(node.T, err)
	}
}

func TestAnEmptyNodeSaysWhatToDoInBothThemes(t *testing.T) {
	b := open(t, start(t, nil).AdminURL)
	b.shows("1 node up", "No topic is running", "geminga produce orders", "No backlog")
	b.until("document.querySelectorAll('.chart canvas').length === 2")
	b.press("Topics")
	b.shows("No topics yet")
	b.press("Actors")
	b.press("Parked")
	b.shows("No actor is parked")

	const background = "getComputedStyle(document.body).backgroundColor"
	light := eval[string](b, background)
	b.press("Dark theme")
	b.shows("Light theme")
	b.do(chromedp.Reload())
	b.shows("Light theme")
	require.NotEqual(t, light, eval[string](b, background))

	eval[string](b, "location.hash = '#/topic?name=missing'")
	b.shows("does not exist; create it first")
	eval[string](b, "location.hash = '#/nowhere'")
	b.shows("No such page")
}

func TestFromTheOverviewToAStuckSubscriptionAndItsRepair(t *testing.T) {
	node := start(t, nil)
	subscribe(node, "orders", "billing")
	send(node, "orders", 7, pulsar.ProducerMessage{Key: "customer-7", Payload: []byte(`{"cents":1200}`)})
	b := open(t, node.AdminURL)
	b.press("billing")
	b.shows("No consumer is connected", "Start a consumer", "Key customer-7", "Waiting 7")
	require.Equal(t, 7, b.count(".strip .waiting"))
	b.press("Peek")
	b.shows(`{"cents":1200}`)

	// Nothing happens until it is confirmed, and the focus starts on Cancel.
	for _, key := range []string{kb.Escape, kb.Enter} {
		b.ask("Skip")
		b.keys(key)
		b.until("!document.querySelector('dialog') && document.activeElement.innerText === 'Skip…'")
	}
	b.ask("Skip")
	b.confirm("Skip", "Skipped 1 entry")
	b.shows("Acked 1", "Waiting 6")
	b.ask("Skip")
	b.tabTo("How much")
	b.keys(kb.ArrowDown)
	b.confirm("Skip", "Skipped the whole backlog")
	b.shows("Caught up")
	b.ask("Reset")
	b.confirm("Reset", "has been reset")
	b.shows("Waiting 7")

	node.Consumer(pulsar.ConsumerOptions{Topic: "orders", SubscriptionName: "billing", Name: "clerk", Type: pulsar.Shared})
	b.shows("Held by clerk", "In flight 7")
	before := rig.Get[observe.ActorPage](node, "/api/v1/actors?kind=topic&topic=orders").Actors[0].ID
	b.press("orders")
	b.ask("Unload")
	b.confirm("Unload", "has been unloaded")
	for deadline := time.Now().Add(rig.Patience); bytes.Contains(node.Do(http.MethodGet, "/api/v1/actors?topic=orders", nil), []byte(`"`+before+`"`)); {
		require.True(t, time.Now().Before(deadline), "the topic's old actor still runs")
	}
}

func TestDeadLettersAreRedriven(t *testing.T) {
	node := start(t, nil)
	subscribe(node, "orders", "billing")
	subscribe(node, "orders-billing-DLQ", names.DeadLetterSubscription)
	send(node, "orders-billing-DLQ", 2, pulsar.ProducerMessage{Properties: map[string]string{pulsar.SysPropertyRealTopic: "persistent://public/default/orders"}})
	b := open(t, node.AdminURL+"/#/topic?name=orders-billing-DLQ")
	b.ask("Redrive")
	b.confirm("Redrive", "Redrove 2 dead letters")
	require.EqualValues(t, 2, rig.Get[observe.Explanation](node, "/api/v1/explain?topic=orders&subscription=billing").Cursor.Waiting)
}

func TestAPartitionedTopicOpensByItsOwnName(t *testing.T) {
	node := start(t, nil)
	node.Do(http.MethodPut, topics+"clicks/partitions", 2)
	subscribe(node, "clicks", "audit")
	send(node, "clicks-partition-0", 3, pulsar.ProducerMessage{Payload: []byte("older")})
	send(node, "clicks-partition-1", 2, pulsar.ProducerMessage{Payload: []byte("newer")})
	b := open(t, node.AdminURL+"/#/topic?name=clicks-partition-0")
	b.press("clicks")
	b.shows("2 partitions", "Backlog 5", "clicks-partition-0", "clicks-partition-1")
	b.press("audit")
	b.shows("Explained by clicks-partition-0", "Waiting 3")
	b.press("Peek")
	b.shows("older")
	b.ask("Skip")
	b.confirm("Skip", "Skipped the whole backlog")
	b.shows("Caught up")
}

func TestALoginShowsWhatItsRoleMaySee(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(secret, []byte(rand.Text()+rand.Text()), 0o600))
	b := open(t, start(t, nodeproc.Settings{"auth.token_secret_file": secret, "auth.superusers": []string{"root"}}).AdminURL)
	logIn := func(token string) {
		b.tabTo("Token")
		eval[string](b, "document.activeElement.value = %q", token)
		b.keys(kb.Enter)
	}
	tokenOf := func(role string) string {
		key, err := os.ReadFile(secret)
		require.NoError(t, err)
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{Subject: role}).SignedString(key)
		require.NoError(t, err)
		return token
	}
	logIn("nonsense")
	b.until("document.querySelector('form [role=alert]')")
	logIn(tokenOf("clerk"))
	b.shows("clerk", "Only superusers see the whole cluster")
	b.press("Log out")
	b.shows("Your credentials stay in this tab")
	logIn(tokenOf("root"))
	b.shows("root", "1 node up")
}

func TestNamesAndPayloadsStayText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>&amp;#?%41+"`
	node := start(t, nil)
	subscribe(node, markup, markup)
	send(node, markup, 1, pulsar.ProducerMessage{Key: markup, Payload: []byte("<script>" + markup), Properties: map[string]string{markup: markup}})
	b := open(t, node.AdminURL+"/#/topics")
	intact := func(least int) {
		t.Helper()
		b.until("document.querySelector('main').innerText.split(%q).length > %d", markup, least)
		require.Zero(t, b.count("main img, main script"))
	}
	intact(1)
	b.press("public/default/")
	intact(3)
	b.press(markup)
	b.press("Peek")
	b.until("document.querySelector('summary')")
	b.press(eval[string](b, "document.querySelector('summary code').innerText"))
	intact(8)
	b.ask("Skip")
	b.confirm("Skip", "Skipped 1 entry of "+markup)
	b.shows("Caught up")
	b.press("Actors")
	b.press("Busiest")
	intact(3)
}

func TestTheTreeLeadsToAnActorThatCanBeRestarted(t *testing.T) {
	node := start(t, nodeproc.Settings{"broker.bundles": 1})
	subscribe(node, "orders", "billing")
	b := open(t, node.AdminURL+"/#/actors")
	b.press("Children of placement")
	b.press("Children of " + rig.Get[observe.ActorPage](node, "/api/v1/actors?kind=topic&topic=orders").Actors[0].Parent)
	b.press("Children of topic")
	b.shows("cursorbilling", "dispatcherbilling")
	b.tabTo("Search actors")
	b.keys("dispatcher")
	b.shows("1 actor ")
	b.ask("Restart")
	b.confirm("Restart", "is being restarted")
	b.shows("Last error: an operator asked for a restart")
}

func TestTwentyThousandTopicsComeAPageAtATime(t *testing.T) {
	node := start(t, nil)
	for _, name := range []string{"a", "b"} {
		node.Do(http.MethodPut, topics+name+"/partitions", 10_000)
	}
	b := open(t, node.AdminURL+"/#/topics")
	b.shows("20,000 topics", "a-partition-0 ")
	require.Equal(t, 50, b.count("tbody tr"))
	b.press("Next")
	b.shows("Page 2", "a-partition-1042")
	b.keys("/")
	b.keys("B-partition-9999")
	b.shows("1 topic ")
	b.press("public/default/b-partition-9999")
	b.shows("No subscriptions")
}

func TestABundleIsSeenToMoveAndSplit(t *testing.T) {
	cluster := nodeproc.ClusterForTest(t, 3, nodeproc.Settings{"cluster.balancer": "manual", "broker.bundles": 1, "node.memory": "128MiB"})
	require.NoError(t, cluster.Start(t.Context()))
	node := rig.Clients{T: t, AdminURL: cluster.Nodes[0].AdminURL()}
	subscribe(node, "orders", "billing")
	b := open(t, node.AdminURL+"/#/cluster")
	b.until("document.querySelectorAll('.lanes .keeper').length === 2")
	from := rig.Get[admin.ClusterView](node, "/api/v1/cluster").Bundles[0].Owner
	to := map[string]string{"n1": "n2", "n2": "n1", "n3": "n1"}[from]

	b.press("0x00000000_0xffffffff, owned by " + from)
	b.ask("Unload")
	b.tabTo("Next owner")
	b.keys(kb.ArrowDown)
	b.confirm("Unload", "has been moved to "+to)
	b.shows(fmt.Sprintf("%s → %s", from, to))
	b.until("document.querySelector('.lanes .owner').offsetTop === [...document.querySelectorAll('.lane-names span')].findIndex((n) => n.innerText === %q) * 34", to)
	b.ask("Split")
	b.confirm("Split", "has been split")
	b.until("document.querySelectorAll('.lanes .owner').length === 2")

	require.NoError(t, cluster.Nodes[2].Kill())
	b.press("Overview")
	b.shows("Down: n3")
	require.NoError(t, cluster.Nodes[0].Kill())
	b.shows("The node does not answer")
}
