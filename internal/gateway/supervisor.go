package gateway

import (
	"net"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
)

type (
	accepted struct{ socket net.Conn }
	// drain has connections finish. The supervisor answers once all have.
	drain struct{}
)

// The supervisor is the parent of every connection.
type supervisor struct {
	gateway     *Gateway
	host        *kit.Host
	connections map[*kit.Child]struct{}
	drained     kit.PID
}

func (s *supervisor) Start(h *kit.Host) { s.host = h }

func (s *supervisor) Stop() {}

func (s *supervisor) Receive(msg any) {
	switch msg := msg.(type) {
	case accepted:
		if len(s.connections) >= s.gateway.MaxConnections {
			s.host.Reply(fault.New(fault.Overloaded, "the node has the limit of %d connections", s.gateway.MaxConnections))
			return
		}
		s.serve(msg.socket)
		s.host.Reply(kit.Done{})
	case recheck:
		for child := range s.connections {
			s.host.Send(child.PID(), msg)
		}
	case drain:
		s.drained = s.host.Sender()
		for child := range s.connections {
			s.host.Send(child.PID(), msg)
		}
		s.reportIfDrained()
	}
}

func (s *supervisor) serve(socket net.Conn) {
	var child *kit.Child
	child = s.host.Spawn(kit.Spec{
		Kind: "connection", Name: socket.RemoteAddr().String(), Temporary: true,
		New: func() kit.Actor { return newConnection(s.gateway, socket) },
		Gone: func() {
			delete(s.connections, child)
			s.reportIfDrained()
		},
	})
	s.connections[child] = struct{}{}
}

func (s *supervisor) reportIfDrained() {
	if len(s.connections) == 0 {
		s.host.Send(s.drained, kit.Done{})
	}
}
