package dispatchers

import (
	"errors"
	"time"

	"github.com/geminga-mq/geminga/persistence"
)

// archivePause is the wait before a read that the archive has failed is made again.
const archivePause = time.Second

// awaitsArchive reports whether err is the archive's, and if so has retry run later.
// The consumers stay, and skip nothing. The archive has reported the cause.
func (a *dispatcher) awaitsArchive(err error, retry func()) bool {
	if !errors.Is(err, persistence.ErrArchive) {
		return false
	}
	a.host.After(archivePause, retry)
	return true
}

func (a *dispatcher) readAgain() {
	a.reading = false
	a.dispatch()
	a.unreadable = a.reading
}

// blameArchive adds what the core cannot know.
func (a *dispatcher) blameArchive(found Diagnosis) Diagnosis {
	if a.unreadable && (found.Cause == Moving || found.Cause == AwaitingAck) {
		found.Cause, found.Culprit = Archive, nil
	}
	return found
}
