//go:build process

package cluster

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

// The audit covers cursors, ack holes and producers' sequence numbers.
func TestABundleMovesWholeToKeepersAndToOthers(t *testing.T) {
	t.Parallel()
	f := found(t, 1, nil)
	l := f.load(2)
	f.add()
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	const topic = namespace + "/reminders"
	f.via(f.other()).Consumer(subscription(topic, worked)).Close()
	producer := f.via(f.other()).Producer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true})
	soon := time.Now().Add(10 * time.Second).Truncate(time.Millisecond)
	for _, msg := range []*pulsar.ProducerMessage{{Key: "late", DeliverAfter: time.Hour}, {Key: "soon", DeliverAt: soon}} {
		_, err := producer.Send(ctx, msg)
		f.must(err)
	}
	producer.Close()

	for _, n := range slices.Backward(f.Nodes) {
		f.move(f.settled()[0], n)
		f.awaitView("new owner", func(view admin.ClusterView) bool { return view.Bundles[0].Owner == n.Name() })
		l.resumes()
	}
	f.move(f.settled()[0], f.Nodes[3])

	consumer := f.via(f.other()).Consumer(subscription(topic, worked))
	msg, err := consumer.Receive(ctx)
	f.must(err)
	require.Equal(t, "soon", msg.Key())
	require.False(t, time.Now().Before(soon), "the delay is cut short")
	l.audit()
}

func TestBundlesAreSplitByHandAndForTheirLoad(t *testing.T) {
	t.Parallel()
	f := found(t, 1, nodeproc.Settings{"cluster.split.topics": 2})
	l := f.load(8)
	f.split(f.settled()[0])
	l.resumes()
	f.awaitBundles(3)
	owner := f.Node(f.settled()[0].Owner)
	f.awaitSafeToStop(owner)
	f.kill(owner)
	l.audit()
}

func (f fixture) awaitBundles(atLeast int) {
	f.t.Helper()
	f.awaitView("split", func(view admin.ClusterView) bool { return len(view.Bundles) >= atLeast })
}

func TestABundleIsSplitForItsRate(t *testing.T) {
	t.Parallel()
	f := found(t, 1, nodeproc.Settings{"cluster.split.message_rate": 1})
	l := f.load(2)
	f.awaitBundles(2)
	l.audit()
}

func TestAWholeZoneFails(t *testing.T) {
	t.Parallel()
	f := layOut(t, nil)
	for i, zone := range []string{"a", "b", "c"} {
		f.Nodes[i].Set(nodeproc.Settings{"node.zone": zone})
	}
	f.startAll()
	for _, zone := range []string{"a", "b"} {
		_, err := f.Add(t.Context(), nodeproc.Settings{"node.zone": zone})
		f.must(err)
	}
	f.createNamespace(3)
	l := f.load(4)
	for _, b := range f.settled() {
		var zones []string
		for _, keeper := range b.Keepers {
			zones = append(zones, f.Node(keeper).Setting("node.zone").(string))
		}
		require.ElementsMatch(t, []string{"a", "b", "c"}, zones, "the keepers of %s", b.Range)
	}
	for _, n := range f.Nodes {
		f.awaitSafeToStop(n)
	}
	f.kill(f.Nodes[0])
	f.kill(f.Nodes[3])
	l.resumes()
	l.audit()
}
