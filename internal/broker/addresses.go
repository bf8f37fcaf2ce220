package broker

import (
	"net"
	"strconv"

	"github.com/geminga-mq/geminga/cluster"
)

// Addresses say where lookups send clients.
type Addresses struct {
	// Host is empty if the node listens on every interface and advertises none.
	Host         string
	Pulsar, HTTP int
	Relay        bool
}

// URLs returns the node's pulsar:// and http:// addresses, for a client that
// has reached it under the host name via.
func (a Addresses) URLs(via string) (pulsar, http string) {
	if a.Host != "" {
		via = a.Host
	}
	return "pulsar://" + net.JoinHostPort(via, strconv.Itoa(a.Pulsar)), "http://" + net.JoinHostPort(via, strconv.Itoa(a.HTTP))
}

// Of returns where to send a client for a topic that owner serves, which is nil
// for this node.
func (a Addresses) Of(owner *cluster.URLs, via string) cluster.URLs {
	if owner != nil && owner.Pulsar != "" && !a.Relayed() {
		return *owner
	}
	pulsar, http := a.URLs(via)
	return cluster.URLs{Pulsar: pulsar, HTTP: http}
}

// Relayed reports whether clients should keep to the address that they were
// given. It is the only one that is known to work from behind a port mapping.
func (a Addresses) Relayed() bool { return a.Relay || a.Host == "" }
