package config

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/geminga-mq/geminga/internal/reload"
)

const (
	minSecret  = 16
	maxSecrets = 4
	// maxReplicas is JetStream's limit.
	maxReplicas = 5
	// maxClusterMessage keeps a record within what NATS carries.
	maxClusterMessage = 16 * MiB
)

var balancers = []string{"load", "even", "manual"}

// Clustered reports whether the node is to be in a cluster.
func Clustered(c Cluster) bool { return len(c.Peers) > 0 }

// CheckBalancer returns a [*ValueError] unless the balancer is a built-in one
// or among those registered. Validate cannot know those.
func CheckBalancer(c Cluster, registered ...string) error {
	return oneOf("cluster.balancer", c.Balancer, slices.Concat(balancers, registered))
}

// ReadSecrets returns the lines of Secret or of SecretFile, without the space around them.
func ReadSecrets(c Cluster) (secrets [][]byte, err error) {
	text, key, shown := []byte(c.Secret), "cluster.secret", any(nil)
	if c.SecretFile != "" {
		key, shown = "cluster.secret_file", shownPath(c.SecretFile)
		if text, err = reload.File(c.SecretFile); err != nil {
			return nil, Unreadable(key, c.SecretFile, err)
		}
	}
	for line := range bytes.Lines(bytes.TrimPrefix(text, []byte("\ufeff"))) {
		if line = bytes.TrimSpace(line); len(line) > 0 {
			secrets = append(secrets, line)
		}
	}
	short := func(secret []byte) bool { return len(secret) < minSecret }
	return secrets, cmp.Or(
		check(len(secrets) > 0 && !slices.ContainsFunc(secrets, short), key, shown, wantSecret),
		check(len(secrets) <= maxSecrets, key, shown, fmt.Sprintf("want at most %d secrets, one on each line", maxSecrets)))
}

var wantSecret = fmt.Sprintf("want a secret of at least %d bytes, the same on every node; `openssl rand -hex 16` makes one", minSecret)

// ClusterHost returns the host that other nodes dial, or "" if none is known.
func ClusterHost(c Config) string {
	if ip := net.ParseIP(c.Listen.Host); ip != nil && ip.IsUnspecified() {
		return cmp.Or(c.Cluster.Advertise, c.Listen.Advertise)
	}
	return cmp.Or(c.Cluster.Advertise, c.Listen.Advertise, c.Listen.Host)
}

func (c Config) validateCluster() error {
	cl := c.Cluster
	err := cmp.Or(
		label("cluster.name", cl.Name),
		port("cluster.port", cl.Port),
		port("cluster.actor_port", cl.ActorPort),
		optional(dialableHost, "cluster.advertise", cl.Advertise),
		check(cl.Secret == "" || cl.SecretFile == "", "cluster.secret_file", shownPath(cl.SecretFile), "want either it or cluster.secret, not both"),
		between("cluster.replicas", cl.Replicas, 1, maxReplicas),
		check(cl.Replicas%2 == 1, "cluster.replicas", cl.Replicas, "want 1, 3 or 5, since an even count survives no more failures than one fewer"),
		label("cluster.balancer", cl.Balancer),
		atLeast("cluster.split.topics", cl.Split.Topics, 0),
		atLeast("cluster.split.message_rate", cl.Split.MessageRate, 0),
		atLeast("cluster.split.byte_rate", cl.Split.ByteRate, 0),
		// The URL may hold a password.
		check(cl.NATS.URL == "" || Clustered(cl), "cluster.nats.url", nil, "want cluster.peers too, which says how many nodes found the cluster"),
	)
	if err != nil || !Clustered(cl) {
		return err
	}
	for i, peer := range cl.Peers {
		key := fmt.Sprintf("cluster.peers[%d]", i)
		name, digits, _ := net.SplitHostPort(peer)
		if number, err := strconv.ParseUint(digits, 10, 16); err != nil || number == 0 || dialableHost(key, name) != nil {
			return &ValueError{key, peer, "want a node's host and cluster.port, such as n1.example.com:7650"}
		}
	}
	return cmp.Or(
		check(cl.SecretFile != "" || len(cl.Secret) >= minSecret, "cluster.secret", nil, wantSecret),
		// A node that finds itself under other names says the same when it starts.
		check(cl.NATS.URL != "" || slices.ContainsFunc(cl.Peers, func(peer string) bool { return peer != net.JoinHostPort(ClusterHost(c), strconv.Itoa(cl.Port)) }),
			"cluster.peers", cl.Peers, "want at least one node other than this one"),
		check(ClusterHost(c) != "", "cluster.advertise", cl.Advertise, "want the host that other nodes dial, since listen.host names none"),
		check(cl.Port == 0 || cl.Port != cl.ActorPort, "cluster.actor_port", cl.ActorPort, "want a port other than cluster.port"),
		check(c.Broker.MaxMessageSize <= maxClusterMessage, "broker.max_message_size", c.Broker.MaxMessageSize,
			fmt.Sprintf("want at most %v in a cluster; send larger messages in chunks", maxClusterMessage)),
	)
}
