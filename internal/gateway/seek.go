package gateway

import (
	"context"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/wire/pb"
	"github.com/geminga-mq/geminga/topics"
)

// goSeekAgain is how long a Go consumer that its own seek has closed may seek again. That
// client picks at random between reconnecting and the program's next call.
const goSeekAgain = 5 * time.Second

// A seeker is what a seek needs of a consumer.
type seeker struct {
	topic        kit.PID
	subscription string
	compacted    bool
}

func (c *connection) seekerOf(id uint64) (*seeker, error) {
	k, err := c.liveConsumer(id)
	if err != nil {
		if s := c.seekers[id]; s != nil {
			return s, nil
		}
		return nil, err
	}
	s := &seeker{k.actor, k.subscribe.Subscription.Name, k.subscribe.Subscription.Compacted}
	if c.speaks(goClient) {
		c.seekers[id] = s
		c.host.After(goSeekAgain, func() {
			if c.seekers[id] == s {
				delete(c.seekers, id)
			}
		})
	}
	return s, nil
}

func (c *connection) seek(msg *pb.Seek) error {
	s, err := c.seekerOf(msg.Consumer)
	if err != nil {
		return err
	}
	if msg.Id == nil && msg.PublishTime == nil {
		return fault.New(fault.Invalid, "a seek needs a message id or a time")
	}
	seek, locate := topics.Seek{Subscription: s.subscription}, topics.Locate{PublishTime: msg.GetPublishTime(), Compacted: s.compacted}
	request(c, func(ctx context.Context) (_ kit.Done, err error) {
		if msg.Id != nil {
			seek.To, seek.Left = idOf(msg.Id), leftOf(msg.Id)
		} else if seek.To, err = kit.Ask[entry.ID](ctx, c.host.System(), s.topic, locate); err != nil {
			return kit.Done{}, err
		}
		return kit.Ask[kit.Done](ctx, c.host.System(), s.topic, seek)
	}, func(_ kit.Done, err error) { c.conclude(msg.Request, err) })
	return nil
}
