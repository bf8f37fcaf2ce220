package config

import (
	"fmt"
	"strconv"
)

// A ValueError reports a setting whose value is not allowed.
type ValueError struct {
	// Key is the setting's path, such as "listen.http" or "namespaces[0].name".
	Key string
	// Value is nil when it may hold a secret.
	Value any
	// Reason says what is allowed.
	Reason string
}

func (e *ValueError) Error() string {
	switch value := e.Value.(type) {
	case nil:
		return e.Key + " is set: " + e.Reason
	case string:
		return e.Key + " is " + strconv.Quote(value) + ": " + e.Reason
	default:
		return fmt.Sprintf("%s is %v: %s", e.Key, value, e.Reason)
	}
}
