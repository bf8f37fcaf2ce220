package topics

import (
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/meter"
	"github.com/geminga-mq/geminga/internal/names"
)

// A Report is a topic's answer to kit.Survey: cheap, and no use of the topic.
type Report struct {
	Name names.Topic
	// Bundle is the actor under which the report holds.
	Bundle        kit.PID
	In            meter.Reading
	Producers     int
	Subscriptions []string
	Replication   []ReplicationStats
	Entries, Size int64 // of what is stored
	Archived      int64 // the part of Size that is in the archive
	Deleted       bool
}

// Report implements kit.Reporter.
func (a *topic) Report() (Report, bool) {
	t := a.core
	if t == nil {
		return Report{}, false
	}
	r := Report{Name: t.ref.Name, Bundle: t.bundle, In: t.in.Read(time.Now()), Producers: len(t.producers.attached), Deleted: t.deleted}
	r.Replication = t.replicationStats(time.Now())
	for _, sub := range t.subscriptions.list {
		r.Subscriptions = append(r.Subscriptions, sub.name)
	}
	if t.persistent() {
		r.Entries = int64(t.index.End - t.index.First())
		for _, l := range t.ledgers {
			if r.Size += l.size; l.archived != 0 {
				r.Archived += l.size
			}
		}
	}
	return r, true
}
