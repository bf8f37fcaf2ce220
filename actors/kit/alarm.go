package kit

import "time"

// An Alarm runs a function in its actor at a set time. It ends with the actor.
type Alarm struct {
	host  *Host
	ring  func()
	at    time.Time
	timer *time.Timer // nil unless set
}

// NewAlarm returns an alarm that is not set.
func (h *Host) NewAlarm(ring func()) *Alarm { return &Alarm{host: h, ring: ring} }

// After runs fn in the actor once d has passed.
func (h *Host) After(d time.Duration, fn func()) { h.NewAlarm(fn).Set(time.Now().Add(d)) }

// Set makes the alarm ring no later than at: an earlier setting stands.
func (a *Alarm) Set(at time.Time) {
	if a.timer != nil && !at.Before(a.at) {
		return
	}
	a.Clear()
	if a.host.alarms == nil {
		a.host.alarms = map[*Alarm]struct{}{}
	}
	a.host.alarms[a] = struct{}{}
	var timer *time.Timer
	timer = time.AfterFunc(time.Until(at), func() {
		a.host.Post(func() {
			// The alarm may have been cleared while this waited in the mailbox.
			if a.timer == timer {
				a.Clear()
				a.ring()
			}
		})
	})
	a.at, a.timer = at, timer
}

// Clear unsets the alarm.
func (a *Alarm) Clear() {
	if a.timer != nil {
		a.timer.Stop()
		a.timer = nil
		delete(a.host.alarms, a)
	}
}
