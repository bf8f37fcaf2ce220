package node

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/sleep"
)

const (
	// maxStaleDNS is twice the time for which Kubernetes' DNS keeps a record.
	maxStaleDNS    = time.Minute
	lookupInterval = 2 * time.Second
)

// self is this node as others dial it.
type self struct {
	host   string
	port   int
	lookup func(ctx context.Context, host string) ([]string, error)
	log    *slog.Logger
}

// otherPeers leaves out repeats, and the peer that is this node under any name.
//
// A second name for a node that is listed under its own is more likely a peer whose
// old address it has been given. NATS would never dial that peer again, so this
// first waits for the name to lead elsewhere.
func (s self) otherPeers(ctx context.Context, peers []string) ([]string, error) {
	peers = slices.Compact(slices.Sorted(slices.Values(peers)))
	listed := slices.Contains(peers, net.JoinHostPort(s.host, strconv.Itoa(s.port)))
	for deadline := time.Now().Add(maxStaleDNS); ; {
		others, aliases := s.sort(ctx, peers)
		if !listed || len(aliases) == 0 || time.Now().After(deadline) {
			return others, nil
		}
		s.log.Warn("waiting for DNS, by which other peers have this node's address; if they are this node, list it once in cluster.peers", "peers", aliases)
		if !sleep.For(ctx, lookupInterval) {
			return nil, ctx.Err()
		}
	}
}

// sort returns the peers that are elsewhere, and the names that only DNS says are this node.
func (s self) sort(ctx context.Context, peers []string) (others, aliases []string) {
	own, _ := s.lookup(ctx, s.host)
	for _, peer := range peers {
		name, digits, _ := net.SplitHostPort(peer)
		if digits != strconv.Itoa(s.port) {
			others = append(others, peer)
			continue
		}
		// A name that does not resolve yet is another node's.
		addresses, _ := s.lookup(ctx, name)
		switch here := slices.ContainsFunc(addresses, func(address string) bool { return slices.Contains(own, address) }); {
		case name == s.host:
		case !here:
			others = append(others, peer)
		case net.ParseIP(name) == nil && !config.IsLoopback(name):
			aliases = append(aliases, peer)
		}
	}
	return others, aliases
}
