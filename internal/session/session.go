// Package session holds what producers and consumers have in common, as topics
// and dispatchers see them. It is a part of the node and no API.
package session

import (
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
)

// An ID numbers the sessions of one connection. Unlike a client's own producer
// and consumer ids it is never used again, so a late message finds no one.
type ID uint64

// A Session is one attachment of a producer or consumer to a topic.
type Session struct {
	Conn kit.PID
	ID   ID
}

// A Client describes a producer or consumer, for stats and error texts.
type Client struct {
	Name     string
	ID       uint64 // the client's own number for it
	Address  string
	Version  string
	Since    time.Time
	Metadata map[string]string
}

// MaxPropertyBytes bounds the keys and values of a Client's Metadata, or of a
// subscription's properties.
const MaxPropertyBytes = 32 << 10

// Refused tells a connection that a session did not start.
type Refused struct {
	Session ID
	Err     *fault.Error
	// Holder, if set, is the connection whose client stands in the way.
	Holder kit.PID
}

// Ended tells a connection that a session is over, whether it asked or not.
// Every confirmation that the session will get has come before it.
type Ended struct{ Session ID }

// Refuse returns the letter that refuses s.
func (s Session) Refuse(err *fault.Error, holder kit.PID) kit.Letter {
	return kit.Letter{To: s.Conn, Message: Refused{Session: s.ID, Err: err, Holder: holder}}
}

// End returns the letter that ends s.
func (s Session) End() kit.Letter {
	return kit.Letter{To: s.Conn, Message: Ended{Session: s.ID}}
}
