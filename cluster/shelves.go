package cluster

import (
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// These methods lend an archive of the kind "cluster" the node's JetStream.

// Shelves returns JetStream, and what the names of the archive's streams begin
// with. No log's name does, since a number follows the prefix there.
func (m *Member) Shelves() (js jetstream.JetStream, prefix string) {
	return m.nats.Streams(), m.shelfPrefix()
}

func (m *Member) shelfPrefix() string { return logPrefix(m.scope(), m.clusterID()) + "shelf" }

func (m *Member) isShelf(stream string) bool { return strings.HasPrefix(stream, m.shelfPrefix()) }

// PlaceShelf says how a new stream is to be replicated: like a log.
func (m *Member) PlaceShelf() (replicas int, tags []string) {
	return m.cfg.Replicas, m.placementTags(m.census().members(), m.cfg.Replicas)
}

// Servers returns the names of the nodes that take data, by those of their NATS servers.
func (m *Member) Servers() map[string]string {
	servers := map[string]string{}
	for _, n := range m.census().where(node.eligible) {
		servers[n.ID] = n.Name
	}
	return servers
}

// NodeOf returns the node whose NATS server has the given name, and whether it is
// down. A server that is no member's keeps its own name.
func (m *Member) NodeOf(server string) (name string, down bool) {
	for _, n := range m.census().members() {
		if n.ID == server {
			return n.Name, !n.alive
		}
	}
	return server, false
}

// DiskRefusal returns why the cluster's disks take no more, or nil.
func (m *Member) DiskRefusal() error {
	if refusal := m.SendRefusal(); refusal != nil {
		return refusal
	}
	return nil
}
