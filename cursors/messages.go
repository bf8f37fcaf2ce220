package cursors

import (
	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
)

// These messages never leave the node: a cursor lives beside its topic and its
// dispatcher.

// Load asks for Loaded.
type Load struct{ ReplyTo kit.PID }

// Loaded hands over a copy of the cursor's progress.
type Loaded struct{ Progress *Progress }

// Record asks the cursor to make a change durable.
type Record struct {
	ReplyTo kit.PID
	Serial  uint64
	Seeks   Seeks
	Change  Change
}

// Recorded says that every Record up to Serial is durable.
type Recorded struct{ Serial uint64 }

// Seeks counts the times that a topic has moved a cursor.
type Seeks uint64

// Advanced tells the topic that the entries before Floor are durably acked,
// unless it has ordered another seek since.
type Advanced struct {
	Subscription uint64
	Seeks        Seeks
	Floor        entry.Position
}
