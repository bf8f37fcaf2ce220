//go:build process

package archive

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

const (
	bucket    = "ledgers"
	accessKey = "geminga"
	secretKey = "never-in-a-log"
)

// A weed is SeaweedFS on loopback, with an empty bucket.
type weed struct {
	*minio.Client
	process *os.Process
}

func startWeed(t testing.TB) weed {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("WEED"), "weed"))
	require.NoError(t, err, "install SeaweedFS, or name its weed in WEED")
	port, err := nodeproc.FreePorts(8)
	require.NoError(t, err)
	dir := t.TempDir()
	users := fmt.Sprintf(`{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "Write", "List"]}]}`,
		accessKey, secretKey)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "users.json"), []byte(users), 0o600))
	args := []string{
		"server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.electionTimeout=1s",
		"-master.volumeSizeLimitMB=512", "-volume.max=16", "-volume.minFreeSpace=0",
		"-s3", "-s3.config=users.json", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock",
	}
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", part, port+2*i), fmt.Sprintf("-%s.port.grpc=%d", part, port+2*i+1))
	}
	var log strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{"HOME=" + dir, "TMPDIR=" + dir}, &log, &log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait() // It ends with an error, since it is killed.
		if t.Failed() {
			t.Logf("the log of SeaweedFS:\n%s", log.String())
		}
	})
	client, err := minio.New(fmt.Sprint("127.0.0.1:", port), &minio.Options{
		Creds: credentials.NewStaticV4(accessKey, secretKey, ""), Region: "us-east-1", MaxRetries: 1,
	})
	require.NoError(t, err)
	await(t, "SeaweedFS takes objects", func() bool {
		_ = client.MakeBucket(t.Context(), bucket, minio.MakeBucketOptions{}) // It may exist by now.
		_, err := client.PutObject(t.Context(), bucket, "another's", strings.NewReader("x"), 1, minio.PutObjectOptions{})
		return err == nil
	})
	return weed{client, cmd.Process}
}

func (w weed) settings() nodeproc.Settings {
	return nodeproc.Settings{
		"archive.kind": "s3", "archive.s3.endpoint": w.EndpointURL().String(), "archive.s3.bucket": bucket, "archive.s3.prefix": "geminga/east",
		"archive.s3.access_key": accessKey, "archive.s3.secret_key": secretKey,
	}
}

func (w weed) keys(t testing.TB, prefix string) (keys []string) {
	for object := range w.ListObjectsIter(t.Context(), bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		require.NoError(t, object.Err)
		keys = append(keys, object.Key)
	}
	return keys
}
