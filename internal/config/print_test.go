package config

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func printed(t *testing.T, cfg Config) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, WriteYAML(cfg, &out))
	return out.String()
}

func TestPrintedSettingsLoadAgain(t *testing.T) {
	isolate(t)
	cfg := Default()
	cfg.Node.Name = "null"
	cfg.Node.Memory = GiB + 1
	cfg.Node.MinFreeDisk = 0
	cfg.Broker.KeepAlive = 1500 * time.Microsecond
	cfg.Namespaces = []Namespace{{Name: "shop/orders", Policies: map[string]Policy{
		"retention": {"time": "3h", "size": "10GiB"}, "message_ttl": {"": "2m"},
	}}}
	for _, dir := range []string{`C:\data`, "a: b # c", " padded ", "<<", "\n two\nlines"} {
		cfg.Node.DataDir = dir
		require.Equal(t, cfg, mustLoad(t, printed(t, cfg)))
	}
}

func TestSecretsAreNotPrinted(t *testing.T) {
	cfg := Default()
	cfg.Cluster.Secret = "hunter2"
	cfg.Cluster.NATS.URL = "nats://u:hunter2@h"
	out := printed(t, cfg)
	require.NotContains(t, out, "hunter2")
	require.Contains(t, out, `secret: "" # set, but not shown`)
	require.Contains(t, out, `url: "" # set, but not shown`)
}
