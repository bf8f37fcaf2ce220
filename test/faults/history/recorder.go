package history

import (
	"bufio"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"
)

// A Recorder gathers a history, in memory. Any goroutine may use it.
type Recorder struct {
	began time.Time

	mu       sync.Mutex
	events   []Event
	answered map[string]time.Duration // by activity
}

// NewRecorder begins a history.
func NewRecorder() *Recorder {
	return &Recorder{began: time.Now(), answered: map[string]time.Duration{}}
}

// Now returns the time by the history's clock.
func (r *Recorder) Now() time.Duration { return time.Since(r.began) }

// Record stamps e, and adds it.
func (r *Recorder) Record(e Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e.At = r.Now()
	r.events = append(r.events, e)
	if activity := e.Activity(); activity != "" {
		r.answered[activity] = e.At
	}
}

// Answered returns when each [Event.Activity] last had an answer.
func (r *Recorder) Answered() map[string]time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.answered)
}

// Events returns the history so far.
func (r *Recorder) Events() []Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.events)
}

// Save writes events to a file, as a line of JSON each.
func Save(path string, events []Event) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(file)
	encoder := json.NewEncoder(buffer)
	for i := 0; i < len(events) && err == nil; i++ {
		err = encoder.Encode(events[i])
	}
	return errors.Join(err, buffer.Flush(), file.Close())
}
