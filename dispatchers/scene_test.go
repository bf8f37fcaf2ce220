package dispatchers

import (
	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/session"
)

// arrive has a consumer join with permits to spare.
func (r *rig) arrive(id session.ID, kind Type) session.Session {
	s := session.Session{Conn: kit.PID{ID: "conn"}, ID: id}
	r.join(Join{Consumer: Consumer{Session: s, Mode: Mode{Type: kind}, Window: 1 << 30}}, r.now)
	r.feedback(Feedback{Session: s, Permits: 100}, r.now)
	return s
}

// playOut carries out every verdict, and returns what has gone where.
func (r *rig) playOut() (delivered map[session.ID][]entry.Position, buried []entry.Position) {
	for delivered = map[session.ID][]entry.Position{}; ; {
		for _, l := range r.dispatch() {
			deliver, _ := l.Message.(Deliver)
			for _, d := range deliver.Deliveries {
				delivered[deliver.Session] = append(delivered[deliver.Session], entry.Position(d.ID.Entry))
			}
		}
		docket := r.progress.Docket()
		if docket.Verdict == nil {
			return delivered, buried
		}
		buried = append(buried, docket.Verdict.Position)
		r.buried(docket.Verdicts)
	}
}
