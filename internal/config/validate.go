package config

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/names"
)

// MessageSizeLimit is the most that [Broker.MaxMessageSize] can be set to.
const MessageSizeLimit = 128 * MiB

const (
	minMemory = 64 * MiB
	maxMemory = 1 << 20 * GiB
	// messagesInMemory is how many of the largest messages Node.Memory must hold.
	messagesInMemory = 8
)

// Validate returns a [*ValueError] for the first setting that is not allowed.
func (c Config) Validate() error {
	return cmp.Or(
		c.validateEnums(),
		c.Node.validate(),
		c.Listen.validate(),
		c.validateCluster(),
		c.validateSecurity(),
		c.Broker.validate(c.Node.Memory),
		atLeast("metrics.max_topics", c.Metrics.MaxTopics, 0),
		validateNamespaces(c.Namespaces),
		c.validateArchive(),
	)
}

// An enum is a setting that takes one of a few words.
type enum struct {
	key   string
	value *string
	words []string
}

func (c *Config) enums() []enum {
	return []enum{
		{"broker.key_shared", &c.Broker.KeyShared, []string{KeySharedConsistent, KeySharedRanges}},
		{"archive.kind", &c.Archive.Kind, []string{ArchiveNone, ArchiveDir, ArchiveS3, ArchiveCluster}},
		{"log.level", &c.Log.Level, []string{"debug", "info", "warn", "error"}},
		{"log.format", &c.Log.Format, []string{"text", "json"}},
	}
}

func (c Config) validateEnums() error {
	for _, e := range c.enums() {
		if err := oneOf(e.key, *e.value, e.words); err != nil {
			return err
		}
	}
	return nil
}

func (n Node) validate() error {
	return cmp.Or(
		optional(label, "node.name", n.Name),
		check(strings.TrimSpace(n.DataDir) != "", "node.data_dir", n.DataDir, "want a directory's path"),
		check(!strings.HasPrefix(n.DataDir, "~"), "node.data_dir", n.DataDir, `want a path without "~", which only a shell expands`),
		between("node.memory", n.Memory, minMemory, maxMemory),
		optional(label, "node.zone", n.Zone),
		atLeast("node.min_free_disk", n.MinFreeDisk, 0),
	)
}

func (l Listen) validate() error {
	return cmp.Or(
		host("listen.host", l.Host),
		optional(dialableHost, "listen.advertise", l.Advertise),
		port("listen.pulsar", l.Pulsar),
		port("listen.http", l.HTTP),
		check(l.HTTP == 0 || l.HTTP != l.Pulsar, "listen.http", l.HTTP, "want a port other than listen.pulsar"),
		port("listen.pulsar_tls", l.PulsarTLS),
		port("listen.https", l.HTTPS),
	)
}

func (b Broker) validate(memory Size) error {
	share := memory / messagesInMemory
	return cmp.Or(
		between("broker.max_message_size", b.MaxMessageSize, KiB, MessageSizeLimit),
		check(b.MaxMessageSize <= share, "broker.max_message_size", b.MaxMessageSize,
			fmt.Sprintf("want at most %v, an eighth of node.memory; lower it or raise node.memory", share)),
		atLeast("broker.sweep_interval", b.SweepInterval, time.Millisecond),
		between("broker.ledger.max_entries", b.Ledger.MaxEntries, 1, math.MaxInt32),
		atLeast("broker.ledger.max_size", b.Ledger.MaxSize, 1),
		atLeast("broker.ledger.max_age", b.Ledger.MaxAge, time.Millisecond),
		atLeast("broker.keep_alive", b.KeepAlive, time.Millisecond),
		atLeast("broker.idle_topic_timeout", b.IdleTopicTimeout, time.Millisecond),
		between("broker.auto_create_partitions", b.AutoCreatePartitions, 0, names.MaxPartitions),
		between("broker.max_unacked_per_consumer", b.MaxUnackedPerConsumer, 0, math.MaxInt32),
		between("broker.max_unacked_per_subscription", b.MaxUnackedPerSubscription, 0, math.MaxInt32),
		between("broker.bundles", b.Bundles, 1, names.MaxBundles),
	)
}

func validateNamespaces(namespaces []Namespace) error {
	seen := map[string]bool{}
	for i, ns := range namespaces {
		key := fmt.Sprintf("namespaces[%d].name", i)
		if _, err := names.ParseNamespace(ns.Name); err != nil {
			return &ValueError{key, ns.Name, err.Error()}
		}
		if seen[ns.Name] {
			return &ValueError{key, ns.Name, "want each namespace listed once"}
		}
		if _, err := StoredPolicies(ns); err != nil {
			return &ValueError{fmt.Sprintf("namespaces[%d]", i), ns.Name, err.Error()}
		}
		seen[ns.Name] = true
	}
	return nil
}
