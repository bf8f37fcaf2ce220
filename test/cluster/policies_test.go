//go:build process

package cluster

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsaradmin/pkg/utils"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/rig"
)

const (
	policed     = "persistent://" + namespace + "/policed"
	policedPath = "/admin/v2/persistent/" + namespace + "/policed"
	sweep       = time.Second
)

// onOneAndThree runs a test on a single node and on a cluster.
func onOneAndThree(t *testing.T, test func(fixture)) {
	settings := nodeproc.Settings{
		"broker.sweep_interval": sweep.String(), "broker.ledger.max_age": "2s", "broker.idle_topic_timeout": "2s",
		"node.memory": "512MiB", "log.level": "info",
	}
	t.Parallel()
	t.Run("one", func(t *testing.T) {
		f := fixture{&nodeproc.Cluster{Nodes: []*nodeproc.Node{nodeproc.StartForTest(t, settings)}}, t}
		f.createNamespace(4)
		test(f)
	})
	t.Run("three", func(t *testing.T) { test(found(t, 4, settings)) })
}

// first and last are the same on a single node.
func (f fixture) first() rig.Clients { return f.via(f.Nodes[0]) }
func (f fixture) last() rig.Clients  { return f.via(f.Nodes[len(f.Nodes)-1]) }

func (f fixture) sendAll(p pulsar.Producer, count, size int) {
	var sent sync.WaitGroup
	for range count {
		payload := make([]byte, size)
		rand.Read(payload)
		sent.Add(1)
		p.SendAsync(f.t.Context(), &pulsar.ProducerMessage{Payload: payload}, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			assert.NoError(f.t, err)
			sent.Done()
		})
	}
	sent.Wait()
}

func (f fixture) policedProducer(topic string) pulsar.Producer {
	return f.first().Producer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true, SendTimeout: -1})
}

func (f fixture) policedBacklog() int64 {
	return rig.Get[utils.TopicStats](f.first(), policedPath+"/stats").Subscriptions["s"].MsgBacklog
}

func TestTTL(t *testing.T) {
	onOneAndThree(t, func(f fixture) {
		f.last().Do(http.MethodPost, namespacePath+"/messageTTL", 3600)
		f.first().Do(http.MethodPut, policedPath+"/subscription/s", nil)
		p := f.policedProducer(policed)
		f.sendAll(p, 100, 10)
		time.Sleep(3 * sweep)
		require.EqualValues(f.t, 100, f.policedBacklog())
		f.last().Do(http.MethodPost, namespacePath+"/messageTTL", 1)
		f.await("an empty backlog", func() error {
			if left := f.policedBacklog(); left > 0 {
				return fmt.Errorf("%d are left", left)
			}
			return nil
		})

		f.last().Do(http.MethodPost, namespacePath+"/messageTTL", 5)
		c := f.last().Consumer(pulsar.ConsumerOptions{Topic: policed, SubscriptionName: "s", Type: pulsar.Shared})
		due := time.Now().Add(15 * time.Second).Truncate(time.Millisecond)
		_, err := p.Send(f.t.Context(), &pulsar.ProducerMessage{Payload: []byte("late"), DeliverAt: due})
		f.must(err)
		select {
		case msg := <-c.Chan():
			require.Equal(f.t, "late", string(msg.Payload()))
			require.False(f.t, time.Now().Before(due))
		case <-time.After(patience):
			f.t.Fatal("the delayed message has expired")
		}
	})
}

// directorySize counts the files whose names have one of the endings, or else all.
func directorySize(dir string, endings ...string) (size int64) {
	// Files come and go meanwhile.
	_ = filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
		if err == nil && (endings == nil || slices.Contains(endings, filepath.Ext(name))) {
			if info, err := d.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

func TestAckedDataLeavesTheDisk(t *testing.T) {
	const partitions, count, size = 100, 2000, 250_000
	onOneAndThree(t, func(f fixture) {
		f.first().Do(http.MethodPut, policedPath+"/partitions", partitions)
		f.first().Do(http.MethodPut, policedPath+"/subscription/s", nil)
		p := f.policedProducer(policed)
		for range count / partitions {
			f.sendAll(p, partitions, size)
		}
		p.Close()
		for _, n := range f.Nodes {
			f.await("the data on "+n.Name(), func() error {
				if held := directorySize(n.DataDir()); held < count*size {
					return fmt.Errorf("it has %d bytes", held)
				}
				return nil
			})
		}
		c := f.last().Consumer(pulsar.ConsumerOptions{Topic: policed, SubscriptionName: "s", ReceiverQueueSize: 2})
		for range count {
			msg, err := c.Receive(f.t.Context())
			f.must(err)
			f.must(c.Ack(msg))
		}
		c.Close()

		acked := time.Now()
		for _, n := range f.Nodes {
			f.await("free space on "+n.Name(), func() error {
				// The write-ahead logs keep a size of their own.
				if held := directorySize(n.DataDir(), ".sst", ".blob"); held > count*size/10 {
					return fmt.Errorf("it has %d bytes", held)
				}
				return nil
			})
			f.say("%s has %d bytes after %v", n.Name(), directorySize(n.DataDir()), time.Since(acked))
			require.Less(f.t, directorySize(filepath.Join(n.DataDir(), "journal")), int64(count*size))
		}
		require.Zero(f.t, rig.Get[utils.PartitionedTopicStats](f.first(), policedPath+"/partitioned-stats").StorageSize)
	})
}

// Alone on each node, the three topics would be done in two seconds.
func TestAResourceGroupIsSharedAcrossNodes(t *testing.T) {
	t.Parallel()
	const rate, each = 100, 300
	f := found(t, 1, nil)
	f.last().Do(http.MethodPut, "/admin/v2/resourcegroups/slow", policy.Group{PublishMessages: rate})
	var producers []pulsar.Producer
	for i, n := range f.Nodes {
		name := fmt.Sprint("public/part", i)
		f.first().Do(http.MethodPut, "/admin/v2/namespaces/"+name, map[string]any{"bundles": map[string]int{"numBundles": 1}, "resource_group_name": "slow"})
		producers = append(producers, f.policedProducer("persistent://"+name+"/t"))
		f.move(admin.BundleView{Namespace: name, Range: "0x00000000_0xffffffff"}, n)
		f.sendAll(producers[i], 1, 10)
	}
	var sending sync.WaitGroup
	began := time.Now()
	for _, p := range producers {
		sending.Go(func() { f.sendAll(p, each, 10) })
	}
	sending.Wait()
	f.say("sent in %v", time.Since(began))
	require.Greater(t, time.Since(began), 4*time.Second)
}
