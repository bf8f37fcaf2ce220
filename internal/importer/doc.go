// Package importer copies what a running Apache Pulsar holds to Geminga. It is a part of
// the command line and no API.
//
// It is a client of both. Of the source it asks only GETs, and reads through cursors
// that end with their connections. The unit of work is a topic, and every step of it can
// be repeated:
//
//  1. Note where the source's partitions end, and what their subscriptions have acked.
//     Check that they are the ones that an earlier run copied, and can be read.
//  2. Create the topic, lift the policies that would refuse, slow or drop the copy, and
//     add the schemas and the subscriptions.
//  3. Send each partition's entries up to the noted end, whole and in order.
//  4. Ack what the source had acked, and put the policies back.
//
// An import stores nothing of its own, so a kill loses nothing. Each entry that it sends
// is stamped with its id at the source, in a field of the metadata that clients skip. The
// target's last entry thus says where to go on, and the stamps translate the acks. Since
// that entry may be trimmed once the policies are back, a property of the partition
// repeats its stamp. Others name the source, and keep the policies that the topic had.
package importer
