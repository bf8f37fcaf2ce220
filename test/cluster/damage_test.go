//go:build process

package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

const (
	setAside = "the journal is set aside"
	healed   = "its damaged journal is deleted"
)

func (f fixture) damage(n *nodeproc.Node, pattern string) {
	f.t.Helper()
	path, err := n.DamageJournal(pattern)
	f.must(err)
	f.say("damaged %s", path)
}

func (f fixture) awaitLogged(n *nodeproc.Node, text string) {
	f.t.Helper()
	f.await(fmt.Sprintf("%q from %s", text, n.Name()), func() error {
		if !strings.Contains(n.Log(), text) {
			return errors.New("it is not in the log")
		}
		return nil
	})
}

// ownAll has a node serve every bundle, so that an audit reads its copies.
func (f fixture) ownAll(n *nodeproc.Node) {
	for _, b := range f.settled() {
		if b.Owner != n.Name() {
			f.move(b, n)
		}
	}
}

// The node is the owner of the catalog, a first keeper, and a keeper of a split's children.
func TestANodeWithADamagedManifestTakesNewCopies(t *testing.T) {
	t.Parallel()
	f := found(t, 2, nil)
	l := f.load(4)
	f.split(f.settled()[0])
	n := f.catalogOwner()
	f.ownAll(n)
	f.awaitSafeToStop(n)
	f.kill(n)
	f.damage(n, "MANIFEST-*")
	f.startAll()

	require.Contains(t, n.Log(), setAside)
	f.awaitLogged(n, healed)
	require.NoDirExists(t, filepath.Join(n.DataDir(), "damaged"))
	f.ownAll(n)
	l.audit()
}

// Such damage passes the checks of a start. The scrub or a read finds that in the
// table, and that in the catalog keeps the node from joining.
func TestANodeWithADamagedTableOrCatalogTakesNewCopies(t *testing.T) {
	t.Parallel()
	f := found(t, 2, nil)
	l := f.load(4)
	// This is all that is large enough for a blob file.
	f.via(f.other()).Do(http.MethodPut, namespacePath+"/properties", map[string]string{"note": strings.Repeat("large", 200)})
	for i, pattern := range []string{"*.sst", "*.blob"} {
		n := f.Nodes[i]
		f.awaitSafeToStop(n)
		f.via(n).Do(http.MethodGet, namespacePath+"/properties", nil)
		f.must(n.Stop())
		f.startAll() // This moves Pebble's log into tables.
		f.must(n.Stop())
		f.damage(n, pattern)
		f.startAll()

		f.awaitLogged(n, healed)
		f.ownAll(n)
	}
	l.audit()
}

// An earlier state of the journal stands for one whose log has lost its end in a
// way that cannot be told from a torn write. The node has since owned every bundle.
func TestACopyThatIsOnlyAPrefixCatchesUpOrIsReplaced(t *testing.T) {
	t.Parallel()
	f := found(t, 2, nil)
	n := f.Nodes[0]
	journal, early := filepath.Join(n.DataDir(), "journal"), filepath.Join(t.TempDir(), "journal")
	l := f.load(4)
	f.kill(n)
	f.must(os.CopyFS(early, os.DirFS(journal)))
	f.startAll()
	f.ownAll(n)
	l.resumes()
	f.kill(n)
	f.must(os.RemoveAll(journal))
	f.must(os.Rename(early, journal))
	f.startAll()

	f.ownAll(n)
	l.audit()
	require.NotContains(t, n.Log(), setAside)
}

func TestARunningNodeReplacesItsJournalOnlyOnceItCanBeSpared(t *testing.T) {
	t.Parallel()
	f := found(t, 2, nil)
	n, down := f.Nodes[0], f.Nodes[1]
	l := f.load(4)
	large := subscription(topicName(0)+"-large", untouched)
	payload := bytes.Repeat([]byte("large"), 100_000)
	f.ownAll(n)
	client := f.client(f.URL())
	consumer, err := client.Subscribe(large)
	f.must(err)
	consumer.Close()
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: large.Topic})
	f.must(err)
	_, err = producer.Send(t.Context(), &pulsar.ProducerMessage{Payload: payload})
	f.must(err)
	producer.Close()
	// A start empties the caches, and moves the large value from Pebble's log to a blob file.
	f.must(n.Stop())
	f.startAll()
	f.ownAll(n)
	f.awaitSafeToStop(down)
	f.must(down.Stop())
	f.damage(n, "*.blob")

	consumer, err = client.Subscribe(large)
	f.must(err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	msg, err := consumer.Receive(ctx)
	f.must(err)
	require.True(t, bytes.Equal(payload, msg.Payload()))
	consumer.Close()
	f.awaitLogged(n, "the cluster cannot spare this node yet")
	require.EqualValues(t, 1, f.via(n).Scrape().Sum("geminga_journal_damaged"))
	l.resumes()
	require.NotContains(t, n.Log(), setAside)

	f.startAll()
	f.awaitLogged(n, healed)
	f.ownAll(n)
	require.Zero(t, f.via(n).Scrape().Sum("geminga_journal_damaged"))
	l.audit()
}
