// Package cli is what Geminga's programs share: signals, the version flag, and
// how an error becomes a message and an exit status.
//
// The commands live in nodecmd and clientcmd, apart, so that geminga-node does
// not link the Pulsar client.
package cli
