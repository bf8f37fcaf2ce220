// Package catalog records which tenants, namespaces, topics, members and logs
// exist, and their policies. It is a part of the node and no API.
//
// One actor takes each [Command], journals the change, and publishes a new
// [View] before it answers. Reads cost no message: they use the latest View,
// which holds only what is durable and never changes. A crash loses only
// commands that were not answered.
//
// Every topic is listed here, so that listing a namespace or watching a pattern
// needs no bundle to run. A deleted topic writes a tombstone, the catalog forgets
// it, and its bundle erases it; a crash between those steps rolls forward.
//
// In a cluster the actor runs on the owner of the catalog's bundle. Every node
// keeps that bundle, and builds its own View as records arrive, so a View may be
// a little behind. [Sync] brings it up to date.
package catalog
