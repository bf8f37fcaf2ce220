// Package cluster decides where bundles run, and runs them. It is a part of the
// node and no API.
//
// The placement actor takes [Activate] and supervises one actor for each bundle
// in use. A bundle owns the journal that its topics share. It starts a topic's
// actor when someone asks for it, or when its housekeeping is due, and erases
// what a deleted topic leaves behind.
//
// A failed write crashes the bundle and with it its topics, which are then
// rebuilt from what is stored. Nothing that was confirmed is lost.
package cluster
