package config

import (
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// A flag overrides the setting at path. Only what is often changed for one run
// has a flag.
type flag struct{ name, path, value, usage string }

func flagTable() []flag {
	d := Default()
	return []flag{
		{"data-dir", "node.data_dir", d.Node.DataDir, "keep messages in `DIR`"},
		{"host", "listen.host", d.Listen.Host, "listen on `HOST`"},
		{"pulsar-port", "listen.pulsar", strconv.Itoa(d.Listen.Pulsar), "serve Pulsar clients on `PORT`; 0 picks a free one"},
		{"http-port", "listen.http", strconv.Itoa(d.Listen.HTTP), "serve HTTP on `PORT`; 0 picks a free one"},
		{"log-level", "log.level", d.Log.Level, "log at `LEVEL` and above: debug, info, warn or error"},
	}
}

// AddFlags defines on flags the command-line flags that [Load] reads.
func AddFlags(flags *pflag.FlagSet) {
	for _, f := range flagTable() {
		flags.String(f.name, f.value, f.usage)
	}
}

// AddOfflineFlags is [AddFlags] for a command that opens no port.
func AddOfflineFlags(flags *pflag.FlagSet) {
	for _, f := range flagTable() {
		if !strings.HasPrefix(f.path, "listen.") {
			flags.String(f.name, f.value, f.usage)
		}
	}
}

// givenFlags returns the flags that were on the command line, by setting.
func givenFlags(flags *pflag.FlagSet) map[string]*pflag.Flag {
	given := map[string]*pflag.Flag{}
	for _, f := range flagTable() {
		if flags != nil && flags.Changed(f.name) {
			given[f.path] = flags.Lookup(f.name)
		}
	}
	return given
}
