package config

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
)

const (
	minSecret = 16
	// maxReplicas is JetStream's limit.
	maxReplicas = 5
	// maxClusterMessage keeps a record within what NATS carries.
	maxClusterMessage = 16 * MiB
)

var balancers = []string{"load", "even", "manual"}

// Clustered reports whether the node is to be in a cluster.
func (c Cluster) Clustered() bool { return len(c.Peers) > 0 }

// CheckBalancer returns a [*ValueError] unless the balancer is a built-in one
// or among those registered. Validate cannot know those.
func (c Cluster) CheckBalancer(registered ...string) error {
	return oneOf("cluster.balancer", c.Balancer, slices.Concat(balancers, registered))
}

// ReadSecret returns Secret, or what SecretFile holds without the space around it.
func (c Cluster) ReadSecret() (string, error) {
	if c.SecretFile == "" {
		return c.Secret, nil
	}
	data, err := os.ReadFile(c.SecretFile)
	if err != nil {
		return "", &ValueError{"cluster.secret_file", c.SecretFile, fmt.Sprintf("want a file that can be read (%v)", err)}
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	return secret, check(len(secret) >= minSecret, "cluster.secret_file", c.SecretFile, wantSecret)
}

var wantSecret = fmt.Sprintf("want a secret of at least %d bytes, the same on every node; `openssl rand -hex 16` makes one", minSecret)

// ClusterHost returns the host that other nodes dial, or "" if none is known.
func (c Config) ClusterHost() string {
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
		check(cl.Secret == "" || cl.SecretFile == "", "cluster.secret_file", cl.SecretFile, "want either it or cluster.secret, not both"),
		between("cluster.replicas", cl.Replicas, 1, maxReplicas),
		check(cl.Replicas%2 == 1, "cluster.replicas", cl.Replicas, "want 1, 3 or 5, since an even count survives no more failures than one fewer"),
		label("cluster.balancer", cl.Balancer),
		atLeast("cluster.split.topics", cl.Split.Topics, 0),
		atLeast("cluster.split.message_rate", cl.Split.MessageRate, 0),
		atLeast("cluster.split.byte_rate", cl.Split.ByteRate, 0),
		// The URL may hold a password.
		check(cl.NATS.URL == "" || cl.Clustered(), "cluster.nats.url", nil, "want cluster.peers too, which says how many nodes found the cluster"),
	)
	if err != nil || !cl.Clustered() {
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
		check(c.ClusterHost() != "", "cluster.advertise", cl.Advertise, "want the host that other nodes dial, since listen.host names none"),
		check(cl.Port == 0 || cl.Port != cl.ActorPort, "cluster.actor_port", cl.ActorPort, "want a port other than cluster.port"),
		check(c.Broker.MaxMessageSize <= maxClusterMessage, "broker.max_message_size", c.Broker.MaxMessageSize,
			fmt.Sprintf("want at most %v in a cluster; send larger messages in chunks", maxClusterMessage)),
	)
}
