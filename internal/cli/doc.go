// Package cli is what Geminga's programs share: signals, the version flag, and
// how an error becomes a message and an exit status. It is a part of the
// command line and no API.
//
// The commands live in packages of their own, so that geminga-node links only
// nodecmd, and not the Pulsar client.
package cli
