package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	goodSecret = "0123456789abcdef"
	clustered  = "peers: [n1:7650, '[::1]:7650'], secret: " + goodSecret
)

func TestBadClusterSettingsNameTheirKey(t *testing.T) {
	isolate(t)
	for _, tt := range []struct{ text, key string }{
		{"cluster: {peers: [n1:7650]}", "cluster.secret"},
		{"cluster: {peers: [n1:7650], secret: hunter2}", "cluster.secret"},
		{"cluster: {peers: [n1:7650, n2]}", "cluster.peers[1]"},
		{"cluster: {peers: ['127.0.0.1:7650'], secret: 0123456789abcdef}", "cluster.peers"},
		{"cluster: {peers: [n1:0]}", "cluster.peers[0]"},
		{"cluster: {peers: [n1:65536]}", "cluster.peers[0]"},
		{"cluster: {peers: [0.0.0.0:7650]}", "cluster.peers[0]"},
		{"cluster: {nats: {url: 'nats://me:hunter2@n1'}}", "cluster.nats.url"},
		{"cluster: {replicas: 6}", "cluster.replicas"},
		{"cluster: {secret: hunter2, secret_file: f}", "cluster.secret_file"},
		{"cluster: {port: 7000, actor_port: 7000, " + clustered + "}", "cluster.actor_port"},
		{"{listen: {host: 0.0.0.0}, cluster: {" + clustered + "}}", "cluster.advertise"},
		{"{broker: {max_message_size: 17MiB}, cluster: {" + clustered + "}}", "broker.max_message_size"},
	} {
		_, err := load(t, tt.text)
		var bad *ValueError
		require.ErrorAs(t, err, &bad, tt.text)
		require.Equal(t, tt.key, bad.Key, tt.text)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestTheHostThatOtherNodesDial(t *testing.T) {
	isolate(t)
	for want, text := range map[string]string{
		"10.0.0.1": "{listen: {host: 10.0.0.1, allow_unauthenticated: true}, cluster: {",
		"public":   "{listen: {host: '::', allow_unauthenticated: true, advertise: public}, cluster: {",
		"private":  "{listen: {advertise: public}, cluster: {advertise: private, ",
	} {
		cfg := mustLoad(t, text+clustered+"}}")
		require.True(t, Clustered(cfg.Cluster))
		require.Equal(t, want, ClusterHost(cfg))
	}
	require.False(t, Clustered(Default().Cluster))
}

func TestASecretFileIsReadWithoutWhatEditorsAdd(t *testing.T) {
	c := Cluster{SecretFile: filepath.Join(t.TempDir(), "secret")}
	_, err := ReadSecrets(c)
	require.ErrorContains(t, err, "a file that can be read")

	require.NoError(t, os.WriteFile(c.SecretFile, []byte("short           \n"), 0o600))
	_, err = ReadSecrets(c)
	require.ErrorContains(t, err, "at least 16 bytes")

	require.NoError(t, os.WriteFile(c.SecretFile, []byte("\ufeff"+goodSecret+"\r\n\r\n"+goodSecret+"2"), 0o600))
	secrets, err := ReadSecrets(c)
	require.NoError(t, err)
	require.Equal(t, [][]byte{[]byte(goodSecret), []byte(goodSecret + "2")}, secrets)
}

func TestABalancerIsBuiltInOrRegistered(t *testing.T) {
	require.NoError(t, CheckBalancer(Default().Cluster))
	require.NoError(t, CheckBalancer(Cluster{Balancer: "mine"}, "mine"))
	require.ErrorContains(t, CheckBalancer(Cluster{Balancer: "other"}, "mine"), "load, even, manual, mine")
}
