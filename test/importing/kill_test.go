//go:build process

package importing

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/rig"
)

const (
	topic      = "/admin/v2/persistent/public/default/orders"
	partitions = 3
	each       = 12_000
)

func partition(i int) string { return fmt.Sprint("-partition-", i) }

// acked says which messages the subscription "part" has acked at the source.
func acked(n int) bool { return n < 1000 || n%20 == 0 }

func fill(t *testing.T, from rig.Clients) {
	from.Do("PUT", topic+"/partitions", partitions)
	for _, name := range []string{"all", "part"} {
		from.Do("PUT", topic+"/subscription/"+name, nil)
	}
	for i := range partitions {
		p := from.Producer(pulsar.ProducerOptions{Topic: "orders" + partition(i), DisableBatching: true})
		var done []pulsar.MessageID
		for n := range each {
			p.SendAsync(t.Context(), &pulsar.ProducerMessage{Payload: fmt.Append(nil, i*each+n)}, func(id pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
				if assert.NoError(t, err) && acked(n) {
					done = append(done, id)
				}
			})
		}
		require.NoError(t, p.FlushWithCtx(t.Context()))
		c := from.Consumer(pulsar.ConsumerOptions{Topic: "orders" + partition(i), SubscriptionName: "part", AckWithResponse: true})
		require.NoError(t, c.AckIDList(done))
		c.Close()
	}
}

// stored counts the target's entries, and is 0 while it does not answer.
func stored(to rig.Clients) (sum int) {
	if status, _ := to.Call("GET", topic+"/partitioned-internalStats", nil); status != 200 {
		return 0
	}
	type stats struct {
		Partitions map[string]struct{ NumberOfEntries int }
	}
	for _, p := range rig.Get[stats](to, topic+"/partitioned-internalStats").Partitions {
		sum += p.NumberOfEntries
	}
	return sum
}

func TestKillsOfTheImportAndOfANodeLoseAndDoubleNothing(t *testing.T) {
	source := nodeproc.StartForTest(t, nodeproc.Settings{"broker.ledger.max_entries": 700})
	cluster := nodeproc.ClusterForTest(t, 3, nodeproc.Settings{"broker.ledger.max_entries": 500})
	require.NoError(t, cluster.Start(t.Context()))
	from := rig.Clients{T: t, URL: source.URL(), AdminURL: source.AdminURL()}
	to := rig.Clients{T: t, URL: cluster.Nodes[0].URL(), AdminURL: cluster.Nodes[0].AdminURL()}
	fill(t, from)

	// At this rate no run can end before it is killed: a rate lets a period's worth pass at once.
	allow := func(messages int) {
		from.Do("POST", topic+"/subscriptionDispatchRate", map[string]int{"dispatchThrottlingRateInMsg": messages, "ratePeriodInSecond": 3600})
	}
	start := func() *exec.Cmd {
		before := stored(to)
		run, err := nodeproc.Command(t.Context(), "import", "--from", from.AdminURL, "--admin-url", to.AdminURL, "--retry-for", "3m")
		require.NoError(t, err)
		run.Stdout, run.Stderr = t.Output(), t.Output()
		require.NoError(t, run.Start())
		t.Cleanup(func() { _ = run.Wait() })
		require.Eventually(t, func() bool { return stored(to) > before }, 2*rig.Patience, 5*time.Millisecond)
		return run
	}
	allow(2000)
	for range 3 {
		run := start()
		require.NoError(t, run.Process.Kill())
		require.Error(t, run.Wait())
		t.Logf("killed at %d entries", stored(to))
	}

	require.NoError(t, cluster.Nodes[0].AwaitSafeToStop(t.Context(), cluster.Nodes[1]))
	run := start()
	require.NoError(t, cluster.Nodes[1].Kill())
	require.NoError(t, source.Kill())
	require.NoError(t, source.Restart(t.Context()))
	from.Do("DELETE", topic+"/subscriptionDispatchRate", nil)
	require.NoError(t, run.Wait())

	require.Equal(t, partitions*each, stored(to))
	ctx, cancel := context.WithTimeout(t.Context(), 2*rig.Patience)
	defer cancel()
	for i := range partitions {
		for _, name := range []string{"all", "part"} {
			c := to.Consumer(pulsar.ConsumerOptions{Topic: "orders" + partition(i), SubscriptionName: name})
			for n := range each {
				if name == "part" && acked(n) {
					continue
				}
				m, err := c.Receive(ctx)
				require.NoError(t, err)
				require.Equal(t, strconv.Itoa(i*each+n), string(m.Payload()), "subscription %s", name)
			}
			c.Close()
		}
	}
}
