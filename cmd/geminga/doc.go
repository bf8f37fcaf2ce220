// Geminga runs a broker node, and sends and receives messages from a shell.
//
// Usage:
//
//	geminga node [--config FILE] [--check]
//	geminga produce TOPIC [--key KEY]
//	geminga consume TOPIC -s NAME [--from earliest] [-n COUNT] [--type shared]
//
// The --url flag or GEMINGA_URL locates the broker.
package main
