// Package nodecmd is the command that runs a node, which is both geminga-node
// and "geminga node". It owns what belongs to the process rather than to an
// embedded node: where settings come from, the memory limit, and when to stop.
// It is a part of the command line and no API.
package nodecmd
