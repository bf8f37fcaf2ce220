package broker

import (
	"net"
	"strconv"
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

// Relayed reports whether clients should keep to the address that they were
// given. It is the only one that is known to work from behind a port mapping.
func (a Addresses) Relayed() bool { return a.Relay || a.Host == "" }
