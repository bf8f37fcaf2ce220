package topics

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/session"
)

func startedCore(t *testing.T) *core {
	r := newRig(t, testSettings(), names.Persistent, func(any) {})
	r.start()
	return r.core
}

func numbered(i int) Attach {
	return Attach{Session: session.Session{ID: session.ID(i)}, Client: session.Client{Name: strconv.Itoa(i)}, Access: Shared}
}

func TestMaxProducers(t *testing.T) {
	c := startedCore(t)
	for i := range MaxProducers {
		c.attach(numbered(i))
	}
	require.Len(t, c.producers.attached, MaxProducers)
	_, err := c.admit(&producer{Attach: numbered(MaxProducers)})
	require.ErrorIs(t, err, fault.ProducerBusy)
}

func TestMaxSubscriptions(t *testing.T) {
	c := startedCore(t)
	for i := range maxSubscriptions {
		require.Nil(t, c.create(NewSubscription{Name: strconv.Itoa(i), Durable: i%2 == 0}))
	}
	require.ErrorIs(t, c.create(NewSubscription{Name: "more"}), fault.NotAllowed)
}

func TestMaxMarksDropsTheOldestButNotTheAttached(t *testing.T) {
	c := startedCore(t)
	c.Deduplication = true
	for i := range maxMarks {
		name := strconv.Itoa(i)
		c.marks[name] = &records.ProducerMark{Producer: name, Used: epoch.UnixMilli() + int64(i)}
	}
	c.attach(numbered(0))
	newcomer := numbered(maxMarks)
	c.attach(newcomer)
	c.handle(Publish{Session: newcomer.Session, Sends: []Send{{}}}, kit.PID{}, epoch.Add(time.Hour))

	require.Equal(t, maxMarks-maxMarks/10+1, len(c.marks))
	require.NotNil(t, c.marks["0"])
	require.Nil(t, c.marks["1"])
	require.NotNil(t, c.marks[newcomer.Client.Name])
}
