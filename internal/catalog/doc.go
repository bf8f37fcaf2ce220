// Package catalog records which tenants, namespaces and topics exist. It is a
// part of the node and no API.
//
// One actor takes each [Command], journals the change, and publishes a new
// [View] before it answers. Reads cost no message: they use the latest View,
// which holds only what is durable and never changes. A crash loses only
// commands that were not answered.
package catalog
