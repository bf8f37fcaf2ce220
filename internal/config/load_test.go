package config

import (
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
)

// isolate hides the variables of whoever runs the tests.
func isolate(tb testing.TB) {
	for _, k := range rootKey().descendants() {
		if name := variable(k.path()); os.Getenv(name) != "" {
			tb.Setenv(name, "")
		}
	}
}

// load runs Load on a file called geminga.yaml that holds text.
func load(t *testing.T, text string, args ...string) (Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "geminga.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	flags := pflag.NewFlagSet("node", pflag.ContinueOnError)
	AddFlags(flags)
	require.NoError(t, flags.Parse(args))
	return Load(path, flags)
}

func mustLoad(t *testing.T, text string, args ...string) Config {
	t.Helper()
	cfg, err := load(t, text, args...)
	require.NoError(t, err)
	return cfg
}

func inUTF16(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return string(data)
}

func TestNothingSetGivesTheDefaults(t *testing.T) {
	isolate(t)
	cfg, err := Load("", nil)
	require.NoError(t, err)
	require.Equal(t, Default(), cfg)

	for _, text := range []string{
		"", "\uFEFF", "# a comment\n", "---\n", "{}",
		"node:\nbroker:\n  ledger:\nnamespaces:\n",
		"node: {}\nnamespaces: []\nlisten: {http: ~}",
	} {
		require.Equal(t, Default(), mustLoad(t, text), "%q", text)
	}
}

func TestSpellingsOfOneFileLoadAlike(t *testing.T) {
	isolate(t)
	const plain = `node:
  memory: 1GiB
listen:
  http: 9090
  relay: true
broker:
  keep_alive: 5s
log:
  level: warn
namespaces:
  - name: shop/Orders
`
	want := Default()
	want.Node.Memory = GiB
	want.Listen.HTTP, want.Listen.Relay = 9090, true
	want.Broker.KeepAlive = 5 * time.Second
	want.Log.Level = "warn"
	want.Namespaces = []Namespace{{Name: "shop/Orders"}}

	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	for name, text := range map[string]string{
		"plain":            plain,
		"BOM":              "\uFEFF" + plain,
		"UTF-16":           inUTF16(plain),
		"CRLF":             with("\n", "\r\n"),
		"capitals":         strings.Replace(strings.ToUpper(plain), "SHOP/ORDERS", "shop/Orders", 1),
		"quotes":           with("9090", `"9090"`, "true", `'true'`, "5s", `"5s"`),
		"spaced units":     with("1GiB", "1 GiB", "5s", "5 s"),
		"leading zero":     with("9090", "09090"),
		"yes":              with("true", "yes"),
		"empty sections":   plain + "tls:\nauth: {}\n",
		"document markers": "---\n" + plain + "---\n",
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, want, mustLoad(t, text)) })
	}
}

func TestTextIsKeptAsWritten(t *testing.T) {
	isolate(t)
	for _, name := range []string{"007", "1.10", "1e3", "no", "2026-01-02", "MixedCase"} {
		cfg := mustLoad(t, "node: {name: &n "+name+", zone: *n}")
		require.Equal(t, name, cfg.Node.Name)
		require.Equal(t, name, cfg.Node.Zone)
	}
}

func TestLaterSourcesWin(t *testing.T) {
	isolate(t)
	t.Setenv("GEMINGA_LISTEN_HTTP", "2")
	t.Setenv("GEMINGA_LISTEN_PULSAR", "2")
	t.Setenv("GEMINGA_LISTEN_HTTPS", "") // counts as unset
	t.Setenv("GEMINGA_LISTEN", "a section's name hides nothing")

	want := Default()
	want.Listen.HTTPS, want.Listen.Pulsar, want.Listen.HTTP = 1, 2, 3
	require.Equal(t, want, mustLoad(t, "listen: {https: 1, pulsar: 1, http: 1}", "--http-port=3"))
}

func TestVariables(t *testing.T) {
	isolate(t)
	t.Setenv("GEMINGA_BROKER_LEDGER_MAX_SIZE", "1MiB")
	t.Setenv("GEMINGA_BROKER_AUTO_CREATE_TOPICS", "false")
	t.Setenv("GEMINGA_NAMESPACES", "shop/orders, shop/returns")

	want := Default()
	want.Broker.Ledger.MaxSize = MiB
	want.Broker.AutoCreateTopics = false
	want.Namespaces = []Namespace{{Name: "shop/orders"}, {Name: "shop/returns"}}
	require.Equal(t, want, mustLoad(t, "namespaces: [{name: re/placed}]"))
}

func TestKubernetesServiceLinksAreNoSettings(t *testing.T) {
	isolate(t)
	for name, value := range map[string]string{
		"GEMINGA_SERVICE_HOST":       "10.0.0.2",
		"GEMINGA_SERVICE_PORT":       "6650",
		"GEMINGA_PORT":               "tcp://10.0.0.2:6650",
		"GEMINGA_PORT_6650_TCP_ADDR": "10.0.0.2",
		"GEMINGA_CLUSTER_PORT":       "tcp://10.0.0.1:7650",
		"GEMINGA_CLUSTER_ACTOR_PORT": "udp://[fd00::1]:7651",
	} {
		t.Setenv(name, value)
	}
	want := Default()
	want.Cluster.Port = 7000
	require.Equal(t, want, mustLoad(t, "cluster: {port: 7000}"))

	_, err := load(t, "cluster: {port: x}")
	require.ErrorContains(t, err, `geminga.yaml: cluster.port is "x"`, "the variable is not to blame")
}

func TestWhatOnlyResemblesAServiceLinkIsRefused(t *testing.T) {
	isolate(t)
	for _, mistake := range []string{
		"GEMINGA_CLUSTER_PORT=10.0.0.1:7650",
		"GEMINGA_CLUSTER_PORT=tcp://7650",
		"GEMINGA_CLUSTER_PORT=tcp://n1:7650",
		"GEMINGA_CLUSTER_PORT=nats://10.0.0.1:7650",
		"GEMINGA_LISTEN_PULSAR=tcp://10.0.0.1:6650",
	} {
		t.Run(mistake, func(t *testing.T) {
			name, value, _ := strings.Cut(mistake, "=")
			t.Setenv(name, value)
			_, err := Load("", nil)
			require.ErrorContains(t, err, name+": ")
			require.ErrorContains(t, err, value)
		})
	}
}

func TestFlags(t *testing.T) {
	isolate(t)
	want := Default()
	want.Node.DataDir = "/srv/geminga"
	want.Listen.Host, want.Listen.Pulsar, want.Listen.HTTP = "::1", 0, 0
	want.Log.Level = "debug"
	require.Equal(t, want, mustLoad(t, "",
		"--data-dir=/srv/geminga", "--host=::1", "--pulsar-port=0", "--http-port=0", "--log-level=debug"))
}

func TestErrorsSayWhereTheValueCameFrom(t *testing.T) {
	isolate(t)
	_, err := load(t, "listen: {http: x}")
	require.ErrorContains(t, err, `geminga.yaml: listen.http is "x"`)

	_, err = load(t, "namespaces: [{name: x}]")
	require.ErrorContains(t, err, `geminga.yaml: namespaces[0].name is "x"`)

	_, err = load(t, "", "--http-port=x")
	require.ErrorContains(t, err, `--http-port: listen.http is "x"`)

	_, err = load(t, "", "--pulsar-port=8080")
	require.EqualError(t, err, "listen.http is 8080: want a port other than listen.pulsar", "the file is not to blame")

	t.Setenv("GEMINGA_NODE_MEMORY", "512")
	_, err = load(t, "node: {memory: 1GiB}")
	require.EqualError(t, err, `GEMINGA_NODE_MEMORY: node.memory is "512": want a size with a unit, such as 64MiB or 1GB`)
}

func TestMissingFile(t *testing.T) {
	_, err := Load(filepath.Join(t.TempDir(), "absent.yaml"), nil)
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorContains(t, err, "absent.yaml")
}
