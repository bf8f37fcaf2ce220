// Package archive keeps the objects of closed ledgers: in a directory, in S3 or
// on the cluster's own nodes. It is a part of the node and no API.
//
// A topic decides what moves and when, and records each segment in its journal.
// This package stores, fetches and deletes the objects, on any node.
//
// A topic records a segment only if it begins where the archived entries end. That
// horizon only grows, so an object that begins before it and has no record will never
// have one, and any keeper may delete it; one that lags just knows of fewer. A backup
// stops all deletions by a lease in the catalog.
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
