// Package archive keeps the objects of closed ledgers: in a directory, in S3 or
// on the cluster's own nodes. It is a part of the node and no API.
//
// A topic decides what moves and when, and records each segment in its journal.
// This package stores, fetches and deletes the objects, on any node.
//
// # Promises
//
//   - An object is durable before Upload returns, has a name that is never used
//     again, and is verified whenever it is fetched.
//   - An object is deleted only for a reason that is durable and can never be
//     undone: its topic has ended, or has passed it and does not record it. No
//     clock and no ownership comes into that, so a deposed owner can do no harm.
//   - A site keeps its objects in a folder of its own, and changes nothing there
//     unless it finds its claim, which a copy of its data would take away.
//
// A crash can leave an object that nothing records. A later audit deletes it.
package archive
