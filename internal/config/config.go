package config

import "time"

// Config is everything a node can be told. The zero value is not valid; start
// from [Default].
type Config struct {
	Node    Node    `mapstructure:"node"`
	Listen  Listen  `mapstructure:"listen"`
	Cluster Cluster `mapstructure:"cluster"`
	Broker  Broker  `mapstructure:"broker"`
	TLS     TLS     `mapstructure:"tls"`
	Auth    Auth    `mapstructure:"auth"`
	Archive Archive `mapstructure:"archive"`
	Log     Log     `mapstructure:"log"`
	Metrics Metrics `mapstructure:"metrics"`
	// Namespaces are created at start when missing. public/default always exists.
	Namespaces []Namespace `mapstructure:"namespaces"`
}

// Node is the process's identity and its share of the machine.
type Node struct {
	// Name, when empty, is the name kept in DataDir, or else the host name.
	Name    string `mapstructure:"name"`
	DataDir string `mapstructure:"data_dir"`
	// Memory is the budget for caches, memtables and credits together.
	Memory Size `mapstructure:"memory"`
	// Zone is the failure domain that a cluster spreads copies over.
	Zone string `mapstructure:"zone"`
	// MinFreeDisk is the free space below which sends are refused. Acks, reads
	// and deletes go on. Zero turns the check off.
	MinFreeDisk Size `mapstructure:"min_free_disk"`
}

// Listen is where clients reach the node. Port 0 picks a free port.
type Listen struct {
	Host string `mapstructure:"host"`
	// Advertise is the host that lookups send clients to. Empty means Host.
	Advertise string `mapstructure:"advertise"`
	Pulsar    int    `mapstructure:"pulsar"`
	HTTP      int    `mapstructure:"http"`
	// PulsarTLS and HTTPS are opened only when TLS.Cert is set.
	PulsarTLS int `mapstructure:"pulsar_tls"`
	HTTPS     int `mapstructure:"https"`
	// Relay promises clients that they never need another node's address.
	Relay bool `mapstructure:"relay"`
	// AllowUnauthenticated lets a node without authentication listen beyond loopback.
	AllowUnauthenticated bool `mapstructure:"allow_unauthenticated"`
	// AllowedHosts are further names that HTTP requests may be addressed to.
	AllowedHosts []string `mapstructure:"allowed_hosts"`
}

// Cluster is how nodes find each other. A single node uses only Name.
type Cluster struct {
	// Name is the cluster's name in Pulsar's admin API.
	Name string `mapstructure:"name"`
	// Peers are the host:port of all founders, or of any members to join. Empty
	// means a single node.
	Peers     []string `mapstructure:"peers"`
	Port      int      `mapstructure:"port"`
	ActorPort int      `mapstructure:"actor_port"`
	// Advertise is the host that other nodes dial. Empty means Listen.Advertise.
	Advertise string `mapstructure:"advertise"`
	// Secret admits nodes to the cluster. SecretFile is the alternative, and is
	// read again when it changes. Of several lines, the node shows the first to
	// its peers, and admits those who show any.
	Secret     string `mapstructure:"secret" secret:"true"`
	SecretFile string `mapstructure:"secret_file"`
	Replicas   int    `mapstructure:"replicas"`
	// Balancer places bundles on nodes: load, even, manual, or the name of one
	// that the program has registered.
	Balancer string `mapstructure:"balancer"`
	Split    Split  `mapstructure:"split"`
	NATS     NATS   `mapstructure:"nats"`
}

// Split says past what load a cluster splits a bundle. Zero lifts a limit.
type Split struct {
	// Topics counts those whose actors run.
	Topics int `mapstructure:"topics"`
	// MessageRate and ByteRate are what is sent to the bundle each second.
	MessageRate int  `mapstructure:"message_rate"`
	ByteRate    Size `mapstructure:"byte_rate"`
}

// NATS names an existing NATS cluster to use in place of the embedded one.
type NATS struct {
	URL string `mapstructure:"url" secret:"true"`
}

// Broker is how topics and subscriptions behave.
type Broker struct {
	// MaxMessageSize may be at most an eighth of Node.Memory.
	MaxMessageSize Size `mapstructure:"max_message_size"`
	// SweepInterval bounds how late TTL, retention, quotas and expiry act.
	SweepInterval time.Duration `mapstructure:"sweep_interval"`
	// KeyShared is how Key_Shared subscriptions split keys among consumers:
	// [KeySharedConsistent] or [KeySharedRanges].
	KeyShared string `mapstructure:"key_shared"`
	Ledger    Ledger `mapstructure:"ledger"`
	// KeepAlive is the ping interval. A connection silent for two is closed.
	KeepAlive time.Duration `mapstructure:"keep_alive"`
	// IdleTopicTimeout is how long a topic without clients keeps its actors.
	// Its data stays.
	IdleTopicTimeout time.Duration `mapstructure:"idle_topic_timeout"`
	AutoCreateTopics bool          `mapstructure:"auto_create_topics"`
	// AutoCreatePartitions is the partition count of a topic created on first
	// use. Zero means not partitioned.
	AutoCreatePartitions    int  `mapstructure:"auto_create_partitions"`
	AutoCreateSubscriptions bool `mapstructure:"auto_create_subscriptions"`
	// Transactions lets clients begin them. Those that are open end either way.
	Transactions bool `mapstructure:"transactions"`
	// MaxUnackedPerConsumer and MaxUnackedPerSubscription pause delivery at
	// that many unacknowledged messages. Zero means no limit.
	MaxUnackedPerConsumer     int `mapstructure:"max_unacked_per_consumer"`
	MaxUnackedPerSubscription int `mapstructure:"max_unacked_per_subscription"`
	// Deduplication drops a send whose sequence id its producer has used before.
	Deduplication bool `mapstructure:"deduplication"`
	// Bundles is the number of bundles in a new namespace.
	Bundles int `mapstructure:"bundles"`
}

// The values of [Broker.KeyShared].
const (
	KeySharedConsistent = "consistent"
	KeySharedRanges     = "ranges"
)

// Ledger says when a topic's open ledger closes: at whichever limit comes first.
type Ledger struct {
	MaxEntries int           `mapstructure:"max_entries"`
	MaxSize    Size          `mapstructure:"max_size"`
	MaxAge     time.Duration `mapstructure:"max_age"`
}

// Log is what the node writes to standard error.
type Log struct {
	// Level is debug, info, warn or error.
	Level string `mapstructure:"level"`
	// Format is text or json.
	Format string `mapstructure:"format"`
}

// Metrics is what the node measures and serves at /metrics.
type Metrics struct {
	Enabled bool `mapstructure:"enabled"`
	// MaxTopics is how many topics get series of their own. The others are added
	// up by namespace.
	MaxTopics int `mapstructure:"max_topics"`
}

// Namespace is a namespace to create at start.
type Namespace struct {
	// Name is tenant/namespace.
	Name string `mapstructure:"name"`
	// Policies are given to it when it is created. docs/policies.md has their names.
	Policies map[string]Policy `mapstructure:",remain"`
}
