// Package ports gives tests loopback ports that stay theirs while nothing listens.
//
// It is a part of Geminga's tests and no API.
package ports

import (
	"fmt"
	"math/rand/v2"
	"net"
)

// Ports come from below the range that systems give to outgoing connections and to
// listeners on port 0, so that none of those takes the port of a node that is down.
const lowest, highest = 10000, 32000

// A Run is consecutive TCP ports. UDP sockets of the same numbers keep the other
// users of this package off them, in any process, for as long as it is reachable.
type Run struct {
	First int
	held  []net.PacketConn
}

// Reserve finds count ports that are free.
func Reserve(count int) (run *Run, err error) {
	for range 100 {
		run = &Run{First: lowest + rand.IntN(highest-lowest-count)}
		if err = run.take(count); err == nil {
			return run, nil
		}
		run.Release()
	}
	return nil, fmt.Errorf("find %d free ports: %w", count, err)
}

func (r *Run) take(count int) error {
	for i := range count {
		address := fmt.Sprint("127.0.0.1:", r.First+i)
		reservation, err := net.ListenPacket("udp", address)
		if err != nil {
			return err
		}
		r.held = append(r.held, reservation)
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		if err := listener.Close(); err != nil {
			return err
		}
	}
	return nil
}

// Release lets others have the ports.
func (r *Run) Release() {
	for _, reservation := range r.held {
		_ = reservation.Close() // Nothing was written to it.
	}
}
