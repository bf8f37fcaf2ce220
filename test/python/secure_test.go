//go:build process

package python

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/pki"
)

func TestPythonClientOverTLS(t *testing.T) {
	ca, secret := pki.Authority(t), pki.NewSecret()
	own, user := ca.Server(t), ca.Client(t, "app", time.Hour)
	port, err := nodeproc.FreePorts(2)
	require.NoError(t, err)
	nodeproc.StartForTest(t, nodeproc.Settings{
		"listen.advertise": "localhost", "listen.pulsar_tls": port, "listen.https": port + 1,
		"tls.cert": own.File, "tls.key": own.KeyFile, "tls.client_ca": ca.File, "tls.required": true,
		"auth.token_secret_file": pki.File(t, secret), "auth.htpasswd_file": pki.File(t, pki.Password(t, "app", "right")), "auth.superusers": []string{"app"},
	})

	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, cmp.Or(os.Getenv("PYTHON"), "python3"), "-B", "-m", "unittest", "--verbose", "secure_cases")
	cmd.Env = append(os.Environ(), fmt.Sprint("PULSAR_URL=pulsar+ssl://localhost:", port), fmt.Sprint("PULSAR_ADMIN_URL=https://localhost:", port+1),
		"TOKEN_SECRET="+string(secret), "CA_FILE="+ca.File, "CERT_FILE="+user.File, "KEY_FILE="+user.KeyFile)
	cmd.Stdout = t.Output()
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Run())
}
