package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBadValuesNameKeyValueAndWhatIsAllowed(t *testing.T) {
	isolate(t)
	for _, tt := range []struct{ text, want string }{
		{"node: {name: a b}", `node.name is "a b": want 1 to 255 ASCII letters`},
		{"node: {data_dir: ''}", `node.data_dir is "": want a directory's path`},
		{"node: {data_dir: ~/data}", `node.data_dir is "~/data": want a path without "~"`},
		{"node: {memory: 512}", `node.memory is "512": want a size with a unit`},
		{"node: {memory: 1MiB}", "node.memory is 1MiB: want 64MiB to"},
		{"listen: {host: 'a:1'}", `listen.host is "a:1": want a host name or IP address`},
		{"listen: {advertise: 0.0.0.0}", `listen.advertise is "0.0.0.0": want an address that others can dial`},
		{"listen: {http: 65536}", "listen.http is 65536: want a port from 1 to 65535, or 0"},
		{"listen: {http: 80.5}", `listen.http is "80.5": want a whole number`},
		{"listen: {relay: maybe}", `listen.relay is "maybe": want true or false`},
		{"cluster: {name: ..}", `cluster.name is "..": want 1 to 255`},
		{"cluster: {replicas: 0}", "cluster.replicas is 0: want 1 to 5"},
		{"broker: {max_message_size: 65MiB}", "broker.max_message_size is 65MiB: want at most 64MiB, an eighth of node.memory"},
		{"broker: {keep_alive: 30}", `broker.keep_alive is "30": want a duration in ms, s, m or h`},
		{"broker: {keep_alive: -1s}", "broker.keep_alive is -1s: want at least 1ms"},
		{"broker: {ledger: {max_age: 1M}}", `broker.ledger.max_age is "1M": want a duration`},
		{"broker: {ledger: {max_entries: 3000000000}}", `broker.ledger.max_entries is "3000000000": want a whole number from 0 to 2147483647`},
		{"broker: {bundles: 1025}", "broker.bundles is 1025: want 1 to 1024"},
		{"broker: {auto_create_partitions: 10001}", "broker.auto_create_partitions is 10001: want 0 to 10000"},
		{"archive: {kind: dir}", `archive.dir is "": want a directory's path`},
		{"archive: {kind: cluster}", `archive.kind is "cluster": want dir or s3 on a single node`},
		{"archive: {segment_size: 9MiB}", "archive.segment_size is 9MiB: want 1KiB to 8MiB"},
		{"archive: {kind: s3}", `archive.s3.endpoint is "": want http:// or https://`},
		{"archive: {kind: s3, s3: {endpoint: 'http://127.0.0.1:1', bucket: B}}", `archive.s3.bucket is "B"`},
		{"archive: {kind: s3, s3: {endpoint: 'http://127.0.0.1:1', bucket: abc, prefix: ../x}}", `archive.s3.prefix is "../x"`},
		{"archive: {kind: s3, s3: {endpoint: 'http://127.0.0.1:1', bucket: abc, secret_key: x}}", "want it together with"},
		{"log: {level: Loud}", `log.level is "Loud": want one of debug, info, warn, error`},
		{"namespaces: [{name: shop}]", `namespaces[0].name is "shop": namespace "shop": write it as tenant/namespace`},
		{"namespaces: [{name: a/b}, {name: a/b}]", `namespaces[1].name is "a/b": want each namespace listed once`},
		{"namespaces: [{name: a/b, retention: {time: 3}}]", `namespaces[0] is "a/b": retention.time is "3": add a unit`},
		{"namespaces: [{name: a/b, retention: {time: 3h}}]", `namespaces[0] is "a/b": give retention.size`},
	} {
		_, err := load(t, tt.text)
		require.ErrorContains(t, err, tt.want, tt.text)
		require.ErrorAs(t, err, new(*ValueError), tt.text)
	}
}

func TestZeroConfigIsInvalid(t *testing.T) {
	require.ErrorAs(t, Config{}.Validate(), new(*ValueError))
}
