// Package cursors keeps a subscription's progress: which entries are acked,
// which batches are acked in part, and how often an entry has been redelivered.
// It is a part of the node and no API.
//
// [Progress] is the pure core. The cursor actor holds the durable one. It takes
// [Load] and [Record] from its dispatcher, which edits a copy, and answers a
// Record, in order, only once the change is on disk. It then tells its topic how
// far it has [Advanced], so that the topic never trims by an ack that could
// still be lost.
//
// A crash loses only changes that were not answered, and the dispatcher sends
// those again. Applying a run of changes twice gives the same progress as once.
package cursors
