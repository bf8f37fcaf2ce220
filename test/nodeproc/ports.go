package nodeproc

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// Ports come from below the range that systems give to outgoing connections, so
// that none of those takes the port of a node that is down.
const lowestPort, highestPort = 10000, 32000

// reservations are UDP sockets with the numbers of the TCP ports that this process
// has given out. They keep other users of the package off those ports.
var reservations struct {
	sync.Mutex
	held []net.PacketConn
}

// FreePorts returns the first of count consecutive loopback ports that are free.
// They are not given out again while this process runs.
func FreePorts(count int) (first int, err error) {
	for range 100 {
		first = lowestPort + rand.IntN(highestPort-lowestPort-count)
		err = nil
		for port := first; port < first+count; port++ {
			err = errors.Join(err, reserve(port))
		}
		if err == nil {
			return first, nil
		}
	}
	return 0, fmt.Errorf("find %d free ports: %w", count, err)
}

func reserve(port int) error {
	reservation, err := net.ListenPacket("udp", loopback(port))
	if err != nil {
		return err
	}
	reservations.Lock()
	defer reservations.Unlock()
	reservations.held = append(reservations.held, reservation)
	listener, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return err
	}
	return listener.Close()
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
