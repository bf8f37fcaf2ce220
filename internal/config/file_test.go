package config

import (
	"os"
	"testing"

	"github.com/spf13/viper"
	"github.com/stretchr/testify/require"
)

const examplePath = "../../geminga.example.yaml"

func TestExampleListsEverySettingAtItsDefault(t *testing.T) {
	isolate(t)
	text, err := os.ReadFile(examplePath)
	require.NoError(t, err)
	require.Equal(t, Default(), mustLoad(t, string(text)))

	example := viper.New()
	example.SetConfigFile(examplePath)
	require.NoError(t, example.ReadInConfig())
	for _, k := range rootKey().descendants() {
		require.True(t, example.InConfig(k.path()), "the example lacks %s", k.path())
	}
}

func TestMalformedFiles(t *testing.T) {
	isolate(t)
	for _, tt := range []struct{ text, want string }{
		{"listen:\n  htp: 1", `geminga.yaml: line 2: unknown key "listen.htp"; did you mean "listen.http"?`},
		{"brokers:", `unknown key "brokers"; did you mean "broker"?`},
		{"node: {dataDir: x}", `did you mean "node.data_dir"?`},
		{"data_dir: x", `did you mean "node.data_dir"?`},
		{"broker: {max_age: 1m}", `did you mean "broker.ledger.max_age"?`},
		{"namespaces: [{names: a/b}]", `did you mean "namespaces[0].name"?`},
		{"listen.http: 1", `indent "http" under "listen"`},
		{"listen: {host:127.0.0.1}", `want a space after "host:"`},
		{"log:\nLog:", "line 2: log is already set on line 1"},
		{"log:\n  level: info\n---\nnode:", "line 3: a second YAML document"},
		{"listen: 8080", `listen is "8080": want keys among host, advertise,`},
		{"listen: {http: [1]}", "listen.http is a list: want a single value"},
		{"listen: {http: []}", "listen.http is a list: want a single value"},
		{"namespaces: {name: a/b}", "namespaces is a section: want a list"},
		{"namespaces: [a/b]", `namespaces[0] is "a/b": want keys among name, auto_subscription_creation, `},
		{"- node", "the file is a list"},
		{"node: {name: !env NAME}", "node.name has a YAML tag"},
		{"node:\n\tname: a", "line 2 is indented with a tab"},
		{"node:\n  name:\u00A0a\n  zone: b", "line 2 has a no-break space"},
		{"```yaml\nnode: {name: a}\n```", "line 1 is a Markdown fence"},
		{"node: {name: a", "geminga.yaml: yaml: line 1"},
	} {
		_, err := load(t, tt.text)
		require.ErrorContains(t, err, tt.want, tt.text)
	}
}

func TestErrorsKeepSecrets(t *testing.T) {
	isolate(t)
	for _, text := range []string{
		"hunter2",
		"cluster:\n  secret:hunter2",
		"cluster: {secret:hunter2}",
		"cluster: {secret: !hunter2 }",
		"cluster: {secret: hunter2, secret_file: f}",
		"cluster: {nats: 'nats://u:hunter2@h'}",
		"cluster: {nats: {url: 'nats://u:hunter2@h'}}",
		"tls: {key: hunter2}",
	} {
		_, err := load(t, text)
		require.Error(t, err, text)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

// FuzzLoad checks that a file is either refused with a place to look, or gives settings that
// load again once printed.
func FuzzLoad(f *testing.F) {
	isolate(f)
	f.Add("node: {name: &a 007, zone: *a, data_dir: \"a\\nb\", memory: 1.5GB}")
	f.Add("\uFEFFListen:\r\n  HTTP: '1'\r\n---\r\n")
	f.Add("namespaces:\n- name: a/b\n  retention: {time: 0s}\ncluster: {secret: s}")
	f.Add("broker: &b {ledger: *b}")
	f.Fuzz(func(t *testing.T, text string) {
		cfg, err := load(t, text)
		if err != nil {
			require.Regexp(t, `geminga\.yaml: |^[a-z_.]+ is `, err.Error())
			return
		}
		again := mustLoad(t, printed(t, cfg))
		cfg.Cluster.Secret = ""
		require.Equal(t, cfg, again)
	})
}
