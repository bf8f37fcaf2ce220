// Package persistence is the event-sourced journal on Pebble. It is a part of
// the node and no API.
//
// A node has one [Store]. Each bundle has a [Journal], and each of its actors a
// [Writer]. What a bundle's actors write while one commit is under way goes into
// the next [Frame], which a [Log] makes durable and applies to the store.
//
// # Promises
//
//   - One [Write] is atomic; nothing larger is.
//   - A bundle's writes become durable in the order in which they were made, and
//     a write's continuation runs only once it is durable.
//   - A stream's new Writer replays after every write of its earlier ones, and
//     those can write no more.
//   - Replay reads one snapshot and a tail of events no larger than it, or 64 KiB.
//   - A damaged file fails [Open] or the reads that meet it, and leaves no hole. Only
//     the last second of writes before a crash can be lost to damage unnoticed.
//
// A crash loses the writes whose continuations have not run, or some of the last
// of them. docs/storage-format.md gives the layout of keys and values.
package persistence
