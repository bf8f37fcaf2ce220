// Geminga-node runs one broker node.
//
// Usage:
//
//	geminga-node [--config FILE] [--check]
//
// It is "geminga node" without the client commands. The settings are described
// in docs/configuration.md.
package main
