package importcmd_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/importer"
	"github.com/geminga-mq/geminga/test/rig"
)

// sendKeys sends the numbers up to end, each under a key of its own, to a topic that keeps all for its compaction.
func sendKeys(t *testing.T, n *rig.Node, end int) {
	n.Do("POST", public+"/compactionThreshold", 1<<30)
	p := n.Producer(pulsar.ProducerOptions{Topic: "prices", DisableBatching: true})
	defer p.Close()
	for i := range end {
		send(t, p, &pulsar.ProducerMessage{Key: fmt.Sprint(i), Payload: fmt.Append(nil, i)})
	}
}

func TestWhatTheSourceCompactsAndTrimsAmidARunIsCopied(t *testing.T) {
	from, to := pair(t)
	sendKeys(t, from, 9)
	var once sync.Once
	// The target's broker is first looked up between the survey and the copy.
	target := watched(t, to, func(r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/lookup/") {
			once.Do(func() {
				from.Do("PUT", topics+"prices/compaction", nil)
				await(t, func() bool { return statsOf(from, "prices").NumberOfEntries == 2 })
			})
		}
	})
	require.Contains(t, importing(t, cli.OK, from.AdminURL, target), "prices: 9 entries")
	c := to.Consumer(pulsar.ConsumerOptions{Topic: "prices", SubscriptionName: "s", ReadCompacted: true, SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest})
	require.Equal(t, "0 1 2 3 4 5 6 7 8", payloads(receive(t, c, 9)))
}

func TestATopicIsTerminatedOnlyOnceNothingIsWithheld(t *testing.T) {
	from, to := pair(t)
	subscribe(from, "pay", "s")
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: from.URL, EnableTransaction: true})
	require.NoError(t, err)
	defer client.Close()
	p, err := client.CreateProducer(pulsar.ProducerOptions{Topic: "pay"})
	require.NoError(t, err)
	open, err := client.NewTransaction(time.Hour)
	require.NoError(t, err)
	send(t, p, &pulsar.ProducerMessage{Payload: []byte("before")})
	send(t, p, &pulsar.ProducerMessage{Payload: []byte("within"), Transaction: open})
	send(t, p, &pulsar.ProducerMessage{Payload: []byte("behind")})
	p.Close()
	from.Do("POST", topics+"pay/terminate", nil)
	require.Contains(t, importing(t, importer.Incomplete, from.AdminURL, to.AdminURL), "behind an open transaction")

	require.NoError(t, open.Commit(t.Context()))
	importing(t, cli.OK, from.AdminURL, to.AdminURL)
	require.Equal(t, "before within behind", backlog(t, to, "pay", "s"))
	require.Equal(t, "Terminated", statsOf(to, "pay").State)
}
