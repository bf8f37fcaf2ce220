// Package link is the client's side of Pulsar's binary protocol, for whole entries.
// It is a part of the command line and no API.
//
// The official client unpacks batches, chunks and ciphers, and stamps its own name and
// time on what it sends. A [Reader] here yields an entry as its producer framed it,
// and a [Producer] sends one as it is given.
//
// Each reader, producer and acker has a connection of its own, is for one goroutine,
// and never reconnects: after an error, close it and open another.
//
// Package geo has a client too, which will not do here. That one speaks only to nodes,
// so it may leave out the zeros that Pulsar requires; it takes no deliveries; and all
// of a node's replicators share its connections.
package link
