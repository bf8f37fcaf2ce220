package names

import "strings"

const (
	// DeadLetterSuffix ends the name of a dead-letter topic.
	DeadLetterSuffix = "-DLQ"
	// DeadLetterSubscription keeps a dead-letter topic's messages until they are redriven.
	DeadLetterSubscription = "dead-letters"
)

// The properties that a dead letter gains. Pulsar's clients set the first three too.
const (
	PropertyRealTopic        = "REAL_TOPIC"
	PropertyRealSubscription = "REAL_SUBSCRIPTION"
	PropertyOriginID         = "ORIGIN_MESSAGE_ID"
	PropertyCause            = "DLQ_CAUSE"
	PropertyAttempts         = "DLQ_ATTEMPTS"
	// PropertySchemaVersion is the version that it named on its first topic. A producer
	// cannot give a message a version of another topic's.
	PropertySchemaVersion = "DLQ_SCHEMA_VERSION"
)

// DeadLetters returns the dead-letter topic of a subscription, which all partitions
// share. It is always a valid name: a slash becomes "_", and what is too long is cut.
func (t Topic) DeadLetters(subscription string) Topic {
	whole, _ := t.Parent()
	stem := whole.Local + "-" + strings.ReplaceAll(subscription, "/", "_")
	stem = strings.ToValidUTF8(stem[:min(len(stem), MaxName-len(DeadLetterSuffix))], "")
	return Topic{Domain: Persistent, Namespace: t.Namespace, Local: stem + DeadLetterSuffix}
}

// HoldsDeadLetters reports whether t is named as a dead-letter topic, or a partition of one.
func (t Topic) HoldsDeadLetters() bool {
	whole, _ := t.Parent()
	return strings.HasSuffix(whole.Local, DeadLetterSuffix)
}

// TimerDeadLetters returns the topic for the dead letters of a keyed actor's timers.
func (k Keyed) TimerDeadLetters() Topic {
	return Topic{Domain: Persistent, Namespace: k.Namespace, Local: "timers"}.DeadLetters(k.Local)
}
