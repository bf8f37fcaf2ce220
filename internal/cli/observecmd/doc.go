// Package observecmd holds the commands that watch a cluster: explain, top and ready.
// It is a part of the command line and no API.
package observecmd
