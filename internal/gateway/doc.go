// Package gateway serves Pulsar's binary protocol. It is a part of the node and
// no API.
//
// Each socket has a connection actor, which turns commands into messages for
// topics and dispatchers and their answers into frames, and two goroutines that
// read and write. Topics, dispatchers and cursors never see Pulsar's wire types.
//
// A send goes through reader.go, commands.go and sends.go; a delivery through
// consumer.go and writer.go; an ack through acks.go. link.go keeps a producer or a
// consumer attached to its topic.
//
// # Access
//
// The reader checks the credentials in Connect before it reads on. Each later
// command passes the rule that demandOf gives it. When a grant or a key changes,
// every connection ends what it could no longer begin.
//
// # Bounds
//
// What a client sends takes credit until it is confirmed, from its connection's
// share and from the node's. Out of credit, or with replies that the client does
// not read, the socket is not read. Deliveries are bounded by a window of bytes
// for each consumer.
//
// A crash, or a frame that breaks the protocol, closes that connection alone.
package gateway
