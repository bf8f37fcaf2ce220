// Package clientcmd holds the commands that talk to a broker: produce, consume
// and perf. They use the official Go client and nothing particular to Geminga.
// It is a part of the command line and no API.
//
// They err towards repeating a message rather than losing it. produce succeeds
// only once the broker has confirmed every line, and consume acknowledges a
// message only after writing it out.
//
// The client retries a lost broker silently and for ever, and most of its calls
// take no context, so every wait for an answer has a deadline of its own here.
package clientcmd
