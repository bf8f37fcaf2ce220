// Package wire reads and writes the frames of Pulsar's binary protocol. It is a
// part of the node and no API.
//
// A frame is its size, the size of its command, and the command, all big-endian.
// Sends and deliveries go on with the entry: a magic number, a CRC32C of the
// rest, the size of the metadata, the metadata and the payload. The node stores
// and forwards those bytes as they came, unless fields.go edits the metadata: for
// a replicator, an import, a compaction, or a chunk that lacks its size.
package wire
