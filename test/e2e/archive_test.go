package e2e

import (
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsaradmin"
	"github.com/apache/pulsar-client-go/pulsaradmin/pkg/utils"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/archive"
	"github.com/geminga-mq/geminga/internal/cli/admincmd"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/node"
	"github.com/geminga-mq/geminga/test/powercut"
	"github.com/geminga-mq/geminga/test/rig"
)

// archivingTo moves each ledger of five entries as soon as it closes.
func archivingTo(dir string) func(*config.Config) {
	return func(c *config.Config) {
		c.Archive.Kind, c.Archive.Dir, c.Archive.After = config.ArchiveDir, dir, 0
		ledgersOf(5)(c)
		sweepingOften(c)
	}
}

func startArchiving(t *testing.T, adjust ...func(*config.Config)) fixture {
	t.Helper()
	f := start(t, append([]func(*config.Config){archivingTo(t.TempDir())}, adjust...)...)
	f.createSubscription(orders, billing)
	return f
}

func archivingLater(c *config.Config) { c.Archive.After = time.Hour }

func (f fixture) archivedLedgers() (count int) {
	f.t.Helper()
	for _, ledger := range rig.Get[struct{ Ledgers []struct{ Offloaded bool } }](f.Clients, path(orders)+"/internalStats").Ledgers {
		if ledger.Offloaded {
			count++
		}
	}
	return count
}

func (f fixture) untilArchived(ledgers int) {
	f.t.Helper()
	f.until("the ledgers are archived", func() bool { return f.archivedLedgers() == ledgers })
}

// archive sends numbers that fill ledgers, and returns once only the archive has them.
func (f fixture) archive(count int) {
	f.t.Helper()
	p := f.producer(pulsar.ProducerOptions{})
	f.send(p, span(0, count)...)
	p.Close()
	f.untilArchived(count / 5)
	f.Restart()
}

func (f fixture) archiveStatus() archive.Status {
	return rig.Get[archive.Status](f.Clients, "/api/v1/archive")
}

// objects lists the files of a site's segments in order. It starts no topic.
func (f fixture) objects() []string {
	f.t.Helper()
	files, err := filepath.Glob(filepath.Join(f.Config.Archive.Dir, f.archiveStatus().Folder, "*-*-*", "*"))
	require.NoError(f.t, err)
	return files
}

func (f fixture) untilObjects(count int) {
	f.t.Helper()
	f.until("the archive has the right number of objects", func() bool { return len(f.objects()) == count })
}

func (f fixture) untilProblem(cause string) {
	f.t.Helper()
	f.until("the archive reports "+cause, func() bool {
		return slices.ContainsFunc(f.archiveStatus().Problems, func(p archive.Problem) bool { return strings.Contains(p.Cause, cause) })
	})
}

func (f fixture) fetchedObjects() float64 {
	return f.Scrape().Sum("geminga_archive_objects_total", "operation", "get")
}

func TestConsumersSeeksAndPeeksCrossFromTheArchiveToTheDisk(t *testing.T) {
	f := startArchiving(t)
	f.archive(20)
	f.send(f.producer(pulsar.ProducerOptions{}), 20, 21)
	c := f.consumer(pulsar.ConsumerOptions{})
	all := f.expect(c, span(0, 22)...)
	require.EqualValues(t, 4, f.fetchedObjects())
	c.Close()

	f.Restart()
	require.Contains(t, string(f.Do(http.MethodGet, subscriptionPath(orders, billing)+"/position/8", nil)), string(message(7).Payload))
	from := all[12].PublishTime()
	first := slices.IndexFunc(all, func(m pulsar.Message) bool { return !m.PublishTime().Before(from) })
	reader := f.reader(pulsar.LatestMessageID(), false)
	require.NoError(t, reader.SeekByTime(from))
	require.Equal(t, span(first, 22), numbers(f.take(reader.Next, 22-first)))
	require.Equal(t, span(3, 22), numbers(f.take(f.reader(all[3].ID(), true).Next, 19)))

	sizes := rig.Get[struct{ StorageSize, OffloadedStorageSize float64 }](f.Clients, path(orders)+"/stats")
	require.Positive(t, sizes.OffloadedStorageSize)
	require.Less(t, sizes.OffloadedStorageSize, sizes.StorageSize)
	f.until("the metrics agree", func() bool { return f.Scrape().Sum("pulsar_storage_offloaded_size") == sizes.OffloadedStorageSize })
}

func TestCompactionAndDelaysReadTheArchive(t *testing.T) {
	f := startArchiving(t)
	p := f.producer(pulsar.ProducerOptions{})
	f.sendAs(p, func(int) *pulsar.ProducerMessage {
		return &pulsar.ProducerMessage{Key: "late", Payload: []byte("1"), DeliverAfter: time.Second}
	}, 0)
	f.update(p, "a=1", "b=1", "a=2", "b=2")
	f.untilArchived(1)
	f.Restart()
	require.ElementsMatch(t, []string{"late=1", "a=1", "b=1", "a=2", "b=2"}, updatesIn(f.take(f.consumer(pulsar.ConsumerOptions{Type: pulsar.Shared}).Receive, 5)))
	f.compact()
	require.Equal(t, []string{"late=1", "a=2", "b=2"}, f.view())
}

func TestATransactionEndsAfterItsEntriesAreArchived(t *testing.T) {
	f := startArchiving(t)
	c := f.teller()
	kept, dropped, p := c.begin(), c.begin(), c.producer(orders)
	c.send(p, dropped, "x", "y")
	c.send(p, kept, "a", "b", "c")
	f.untilArchived(1)
	c.end(dropped, false)
	c.end(kept, true)
	f.Restart()
	require.Equal(t, []string{"a", "b", "c"}, f.teller().readAll(orders))
	require.Positive(t, f.fetchedObjects())
}

func TestObjectsGoWithTheirLedgersAndTheirTopic(t *testing.T) {
	f := startArchiving(t)
	f.archive(20)
	c := f.consumer(pulsar.ConsumerOptions{})
	f.ack(c, f.expect(c, span(0, 12)...)...)
	f.untilObjects(2)
	c.Close()
	f.Do(http.MethodDelete, path(orders), nil)
	f.untilObjects(0)
}

func TestRetentionAndQuotasCountArchivedLedgers(t *testing.T) {
	f := startArchiving(t)
	f.Do(http.MethodPost, defaultNamespace+"retention", map[string]int{"retentionTimeInMinutes": -1, "retentionSizeInMB": 1})
	p := f.producer(pulsar.ProducerOptions{})
	f.sendAs(p, func(int) *pulsar.ProducerMessage { return &pulsar.ProducerMessage{Payload: make([]byte, 110_000)} }, span(0, 20)...)
	f.untilArchived(4)
	f.Do(http.MethodPost, defaultNamespace+"backlogQuota", map[string]any{"limitSize": 300_000, "policy": "consumer_backlog_eviction"})
	f.until("the quota has evicted the rest", func() bool { return f.billing().MsgBacklog == 2 })
	// The last ledger has the backlog, and two more have the retained megabyte.
	f.untilObjects(3)
	f.take(f.reader(pulsar.EarliestMessageID(), true).Next, 15)
}

func TestAnAuditDeletesOnlyOrphans(t *testing.T) {
	f := startArchiving(t, func(c *config.Config) { c.Archive.AuditInterval = 10 * time.Millisecond })
	f.archive(10)
	recorded := f.objects()
	folder := filepath.Dir(recorded[0])
	underWay, stranger := filepath.Join(folder, "000000000000000a-000000000000000e-0000000000000001"), filepath.Join(folder, "notes.txt")
	for _, file := range []string{
		underWay, stranger,
		filepath.Join(folder, "0000000000000005-0000000000000009-0000000000000001"),
		filepath.Join(folder, "0000000000000000-0000000000000002-0000000000000001.part"),
	} {
		require.NoError(t, os.WriteFile(file, []byte("left"), 0o600))
	}
	f.untilObjects(4)
	require.Equal(t, append(recorded, underWay, stranger), f.objects())

	// Once the topic has passed it, what might have been under way is an orphan too.
	f.send(f.producer(pulsar.ProducerOptions{}), span(10, 15)...)
	f.until("it has gone", func() bool { return !slices.Contains(f.objects(), underWay) })
	f.Restart()
	f.expect(f.consumer(pulsar.ConsumerOptions{}), span(0, 15)...)
}

func TestABadObjectIsReportedAndNeverSkipped(t *testing.T) {
	for cause, spoil := range map[string]func(file string, good []byte) error{
		"missing": func(file string, _ []byte) error { return os.Remove(file) },
		"damaged": func(file string, good []byte) error {
			bad := slices.Clone(good)
			bad[len(bad)/2] ^= 1
			return os.WriteFile(file, bad, 0o600)
		},
	} {
		t.Run(cause, func(t *testing.T) {
			f := startArchiving(t)
			f.archive(15)
			file := f.objects()[1]
			good, err := os.ReadFile(file)
			require.NoError(t, err)
			require.NoError(t, spoil(file, good))

			c := f.consumer(pulsar.ConsumerOptions{})
			f.expect(c, span(0, 5)...)
			f.untilProblem(filepath.Base(file) + " is " + cause)
			require.Positive(t, f.Scrape().Sum("geminga_archive_bad_objects_total", "cause", cause))
			status, answer := f.Call(http.MethodGet, subscriptionPath(orders, billing)+"/position/7", nil)
			require.Equal(t, http.StatusInternalServerError, status)
			require.Contains(t, string(answer), "is "+cause)
			require.NotContains(t, string(answer), f.archiveStatus().Folder)
			f.until("the explanation blames the archive", func() bool {
				return strings.Contains(string(f.Do(http.MethodGet, "/api/v1/explain"+ofBilling, nil)), "is in the archive")
			})
			f.send(f.producer(pulsar.ProducerOptions{}), 15)
			require.EqualValues(t, 16, f.billing().MsgBacklog)
			require.Positive(t, f.stats(orders).BacklogSize)

			require.NoError(t, os.WriteFile(file, good, 0o600))
			f.expect(c, span(5, 16)...)
		})
	}
}

func TestOffloadByHand(t *testing.T) {
	f := startArchiving(t, archivingLater)
	ids := f.send(f.producer(pulsar.ProducerOptions{}), span(0, 17)...)
	admin, err := pulsaradmin.NewClient(&pulsaradmin.Config{WebServiceURL: f.AdminURL})
	require.NoError(t, err)
	name, err := utils.GetTopicName(orders)
	require.NoError(t, err)
	status := func() utils.OffloadProcessStatus {
		status, err := admin.Topics().OffloadStatus(*name)
		require.NoError(t, err)
		return status
	}
	offload := func(before pulsar.MessageID, ledgers int) {
		require.NoError(t, admin.Topics().Offload(*name, utils.MessageID{LedgerID: before.LedgerID(), EntryID: before.EntryID()}))
		f.until("the offload has succeeded", func() bool { return status().Status == utils.SUCCESS })
		require.Equal(t, ledgers, f.archivedLedgers())
		require.Equal(t, ids[5*ledgers].LedgerID(), status().FirstUnOffloadedMessage.LedgerID)
	}
	require.Equal(t, utils.NOTRUN, status().Status)
	offload(ids[7], 1)
	offload(pulsar.LatestMessageID(), 3)
}

func TestOffloadFromTheCommandLine(t *testing.T) {
	f := startArchiving(t, archivingLater)
	says := func(want string, args ...string) {
		t.Helper()
		var out strings.Builder
		root := &cobra.Command{SilenceUsage: true, SilenceErrors: true}
		rest.AddFlags(root)
		root.AddCommand(admincmd.New())
		root.SetArgs(append([]string{"admin", "--admin-url", f.AdminURL}, args...))
		root.SetOut(&out)
		require.NoError(t, root.ExecuteContext(t.Context()))
		require.Contains(t, out.String(), want)
	}
	f.sendAs(f.producer(pulsar.ProducerOptions{}), func(int) *pulsar.ProducerMessage { return &pulsar.ProducerMessage{Payload: make([]byte, 1000)} }, span(0, 20)...)
	says("Offload has not been run", "topics", "offload-status", orders)
	says("Nothing to offload", "topics", "offload", orders, "--size-threshold", "1M")
	for _, step := range []struct {
		threshold string
		ledgers   int
	}{{"12K", 2}, {"0", 4}} {
		says("Offload triggered", "topics", "offload", orders, "-s", step.threshold)
		says("Offload was a success", "topics", "offload-status", orders, "-w")
		require.Equal(t, step.ledgers, f.archivedLedgers())
	}
	says(f.archiveStatus().Folder, "archive", "status")
	says("", "archive", "adopt")
	says("", "namespaces", "set-offload-policies", "public/default", "--offloadAfterThreshold", "1K")
	says(`"managedLedgerOffloadThresholdInBytes": 1024`, "namespaces", "get-offload-policies", "public/default")
}

func TestPoliciesSayWhenLedgersMove(t *testing.T) {
	f := startArchiving(t, archivingLater, idlingSoon)
	p := f.producer(pulsar.ProducerOptions{})
	f.sendAs(p, func(int) *pulsar.ProducerMessage { return &pulsar.ProducerMessage{Payload: make([]byte, 1000)} }, span(0, 20)...)
	p.Close()
	f.untilIdle(orders)
	f.Do(http.MethodPut, defaultNamespace+"offloadDeletionLagMs", time.Hour.Milliseconds())
	f.Do(http.MethodPut, defaultNamespace+"offloadThreshold", 12_000)
	f.untilObjects(2)
	f.untilIdle(orders)
	require.Equal(t, 2, f.archivedLedgers())

	f.Do(http.MethodPost, path(orders)+"/offloadPolicies", map[string]any{"managedLedgerOffloadDriver": "filesystem", "managedLedgerOffloadThresholdInSeconds": 0})
	f.untilArchived(4)
	readAll := func() float64 {
		f.Restart()
		c := f.consumer(pulsar.ConsumerOptions{})
		defer c.Close()
		f.take(c.Receive, 20)
		return f.fetchedObjects()
	}
	require.Zero(t, readAll(), "the lag keeps the local copies")
	f.Do(http.MethodDelete, defaultNamespace+"offloadDeletionLagMs", nil)
	f.until("the local copies have gone", func() bool { return readAll() == 4 })

	status, answer := f.Call(http.MethodPost, path(orders)+"/offloadPolicies", map[string]any{"s3ManagedLedgerOffloadBucket": "elsewhere"})
	require.GreaterOrEqual(t, status, http.StatusBadRequest)
	require.Contains(t, string(answer), "names a place other than")
}

func TestIdleTopicsMoveOnceThereIsAnArchive(t *testing.T) {
	dir := t.TempDir()
	f := start(t, ledgersOf(5), idlingSoon)
	f.createSubscription(orders, billing)
	p := f.producer(pulsar.ProducerOptions{})
	f.send(p, span(0, 10)...)
	p.Close()
	status, answer := f.Call(http.MethodPut, path(orders)+"/offload", map[string]int{"ledgerId": 1, "entryId": 0})
	require.Equal(t, http.StatusMethodNotAllowed, status)
	require.Contains(t, string(answer), "set archive.kind")
	f.untilIdle(orders)
	archivingTo(dir)(&f.Config)
	f.Restart()
	f.untilObjects(2)
}

func TestAnotherStoreIsNotTakenForTheArchive(t *testing.T) {
	moved := t.TempDir()
	f := startArchiving(t)
	f.archive(10)
	f.Stop()
	without := f.Config
	without.Archive.Kind = config.ArchiveNone
	_, err := node.Start(t.Context(), without, f.FS, slog.New(slog.DiscardHandler), nil)
	require.ErrorContains(t, err, "has ledgers in an archive")

	old := f.Config.Archive.Dir
	f.Config.Archive.Dir = moved
	f.Start()
	f.send(f.producer(pulsar.ProducerOptions{}), span(10, 15)...)
	f.untilProblem("is not there")
	var failure string
	f.until("the topic says that it waits", func() bool {
		failure = rig.Get[struct{ LastError string }](f.Clients, path(orders)+"/offload").LastError
		return failure != ""
	})
	require.NotContains(t, failure, f.archiveStatus().Folder)
	require.Empty(t, f.objects())

	// Moving an archive is copying its objects.
	f.Stop()
	require.NoError(t, os.CopyFS(moved, os.DirFS(old)))
	f.Start()
	f.untilArchived(3)
	f.expect(f.consumer(pulsar.ConsumerOptions{}), span(0, 15)...)
}

func TestSitesThatShareAStoreLeaveEachOtherAlone(t *testing.T) {
	f := startArchiving(t)
	other := fixture{rig.Start(t, archivingTo(f.Config.Archive.Dir)), t}
	other.createSubscription(orders, billing)
	f.archive(10)
	other.archive(10)
	other.Do(http.MethodDelete, path(orders), nil)
	other.untilObjects(0)
	f.expect(f.consumer(pulsar.ConsumerOptions{}), span(0, 10)...)
}

func TestACopyOfARunningNodeOnlyReadsTheArchive(t *testing.T) {
	f := startArchiving(t)
	f.archive(10)
	twin := fixture{rig.New(t), t}
	archivingTo(f.Config.Archive.Dir)(&twin.Config)
	twin.FS, twin.Config.Node.DataDir = f.FS.(*powercut.Disk).CrashClone(vfs.CrashCloneCfg{}), "copy"
	require.NoError(t, twin.FS.Rename(f.Config.Node.DataDir, "copy"))
	twin.Start()
	c := twin.consumer(pulsar.ConsumerOptions{})
	twin.ack(c, twin.expect(c, span(0, 10)...)...)
	twin.untilProblem("tidy the archive: this site's data was last in")

	f.send(f.producer(pulsar.ProducerOptions{}), span(10, 15)...)
	f.untilArchived(3)
	f.expect(f.consumer(pulsar.ConsumerOptions{}), span(0, 15)...)
}

func TestOnlyOneCopyOfADataDirectoryChangesTheArchive(t *testing.T) {
	f := startArchiving(t)
	f.archive(10)
	f.Stop()
	twin := fixture{rig.New(t), t}
	archivingTo(f.Config.Archive.Dir)(&twin.Config)
	twin.FS = f.FS.(*powercut.Disk).CrashClone(vfs.CrashCloneCfg{})
	f.Start()
	p := f.producer(pulsar.ProducerOptions{})
	f.send(p, span(10, 15)...)
	p.Close()
	f.untilArchived(3)

	twin.Start()
	twin.Do(http.MethodDelete, path(orders), nil)
	twin.untilProblem("a copy of its data has taken them over")
	f.Restart()
	c := f.consumer(pulsar.ConsumerOptions{})
	f.expect(c, span(0, 15)...)
	c.Close() // Without its node, that would wait for the client's time-out.

	f.Stop()
	twin.Do(http.MethodPost, "/api/v1/archive/adopt", nil)
	twin.untilObjects(0)
	claims, err := fs.Glob(os.DirFS(f.Config.Archive.Dir), "*/claims/*")
	require.NoError(t, err)
	require.Len(t, claims, 1)
}
