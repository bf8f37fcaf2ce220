// Package meter counts traffic for stats, with no clock of its own. It is a
// part of the node and no API.
package meter

import "time"

// window is the span that a rate is averaged over.
const window = 10 * time.Second

// A Reading is a total and its recent rate per second.
type Reading struct {
	Messages, Bytes       int64
	MessageRate, ByteRate float64
	Last                  time.Time // when the total last grew
}

type count struct{ messages, bytes int64 }

// A Meter counts messages and bytes. The zero value is ready to use.
type Meter struct {
	total, current, previous count
	opened, last             time.Time
}

// Add counts traffic at the time now.
func (m *Meter) Add(now time.Time, messages, bytes int64) {
	m.roll(now)
	if messages > 0 || bytes > 0 {
		m.last = now
	}
	m.total = count{m.total.messages + messages, m.total.bytes + bytes}
	m.current = count{m.current.messages + messages, m.current.bytes + bytes}
}

// Read returns the totals, and the rates over the window that ends now.
func (m *Meter) Read(now time.Time) Reading {
	m.roll(now)
	overlap := 1 - max(now.Sub(m.opened).Seconds(), 0)/window.Seconds()
	rate := func(current, previous int64) float64 {
		return (float64(current) + overlap*float64(previous)) / window.Seconds()
	}
	return Reading{
		Messages:    m.total.messages,
		Bytes:       m.total.bytes,
		MessageRate: rate(m.current.messages, m.previous.messages),
		ByteRate:    rate(m.current.bytes, m.previous.bytes),
		Last:        m.last,
	}
}

func (m *Meter) roll(now time.Time) {
	if now.Before(m.opened.Add(window)) {
		return
	}
	if now.Before(m.opened.Add(2 * window)) {
		m.previous, m.current, m.opened = m.current, count{}, m.opened.Add(window)
		return
	}
	m.previous, m.current, m.opened = count{}, count{}, now
}
