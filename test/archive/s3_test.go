//go:build process

package archive

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

func TestS3(t *testing.T) {
	t.Parallel()
	w := startWeed(t)
	n := nodeproc.StartForTest(t, eagerly(w.settings()))
	restart := func(settings nodeproc.Settings) {
		require.NoError(t, n.Stop())
		n.Set(settings)
		require.NoError(t, n.Restart(t.Context()))
	}
	s := via(t, n)
	s.create(orders)
	s.send(orders, 0, 2*perLedger)
	archived := s.untilArchived()

	t.Log("A store that hangs delays archiving and nothing else.")
	require.NoError(t, w.process.Signal(syscall.SIGSTOP))
	s.send(orders, 2*perLedger, 4*perLedger)
	s.create("public/default/live")
	s.send("public/default/live", 0, 10)
	s.requireWhole("public/default/live", 10)
	require.Equal(t, archived, s.sizes(orders).OffloadedStorageSize)
	require.NoError(t, w.process.Signal(syscall.SIGCONT))
	s.untilArchived()

	t.Log("One that refuses is reported.")
	restart(nodeproc.Settings{"archive.s3.secret_key": secretKey + "-either"})
	s.send(orders, 4*perLedger, 5*perLedger)
	s.untilProblem("put", "signature")
	restart(w.settings())
	size := s.untilArchived()
	s.requireWhole(orders, 5*perLedger)
	require.GreaterOrEqual(t, s.Scrape().Sum("geminga_archive_bytes_total", "operation", "get"), float64(size))
	require.NotContains(t, n.Log(), secretKey)

	t.Log("A missing object is an error.")
	folder := "geminga/east/" + s.status().Folder + "/"
	require.NoError(t, w.RemoveObject(t.Context(), bucket, w.keys(t, folder)[0], minio.RemoveObjectOptions{}))
	restart(nil)
	status, answer := s.Call(http.MethodGet, path(orders)+"/subscription/keep/position/1", nil)
	require.Equal(t, http.StatusInternalServerError, status)
	require.Contains(t, string(answer), "is missing")

	t.Log("A deleted topic leaves only the site's claim, and what is not the site's.")
	s.Do(http.MethodDelete, path(orders)+"?force=true", nil)
	await(t, "the objects have gone", func() bool { return len(w.keys(t, folder)) == 1 })
	require.Len(t, w.keys(t, ""), 2)
}
