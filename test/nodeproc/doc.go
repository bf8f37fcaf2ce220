// Package nodeproc runs the real geminga-node binary for tests that need a
// process: to kill it, or to point a client in another language at it.
//
// A [Node] keeps its directory and its ports across restarts, and all its runs
// write to one log. A [Cluster] is several of them. The package signals only
// processes that it started.
//
// It is a part of Geminga's tests and no API.
package nodeproc
