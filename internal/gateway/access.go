package gateway

import (
	"cmp"
	"context"
	"fmt"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// A demand is what a command asks of its client's role.
type demand struct {
	rule auth.Rule
	on   auth.Scope
	// misnamed is why the command has no scope.
	misnamed error
	request  uint64
	// creates names a subscription on which the client needs auth.Consume as well.
	creates string
}

func (d demand) check(may func(auth.Rule, auth.Scope) error) error {
	if err := may(d.rule, d.on); err != nil || d.creates == "" {
		return err
	}
	return may(auth.Consume, auth.OnSubscription(d.on.Topic, d.creates))
}

// demandOf states the access rule of every command that a client may send. One
// that is missing here closes its connection.
func demandOf(command *pb.Command) demand {
	switch body := command.Body.(type) {
	case *pb.Command_Ping, *pb.Command_Pong, *pb.Command_AuthResponse:
		return demand{rule: auth.AnyRole}
	case *pb.Command_Partitions:
		return onTopic(auth.Lookup, body.Partitions.Topic, body.Partitions.Request)
	case *pb.Command_Lookup:
		return onTopic(auth.Lookup, body.Lookup.Topic, body.Lookup.Request)
	case *pb.Command_Topics:
		return onNamespace(auth.Lookup, body.Topics.Namespace, body.Topics.Request)
	case *pb.Command_Watch:
		return onNamespace(auth.Lookup, body.Watch.Namespace, body.Watch.Request)
	case *pb.Command_Producer:
		d := onTopic(auth.Produce, body.Producer.Topic, body.Producer.Request)
		if d.creates = body.Producer.InitialSubscription; body.Producer.Replicator != nil {
			d.rule = replicatorRule
		}
		return d
	case *pb.Command_Share:
		return demandOfShare(body.Share)
	case *pb.Command_Subscribe:
		d := onTopic(auth.Consume, body.Subscribe.Topic, body.Subscribe.Request)
		d.on.Subscription = body.Subscribe.Subscription
		return d
	case *pb.Command_Send, *pb.Command_Ack, *pb.Command_Flow, *pb.Command_Redeliver, *pb.Command_Unsubscribe, *pb.Command_Seek,
		*pb.Command_LastId, *pb.Command_ConsumerStats, *pb.Command_CloseProducer, *pb.Command_CloseConsumer, *pb.Command_WatchClose:
		// These reach only a producer, consumer or watcher of the same connection,
		// which has passed its rule and ends when it no longer would.
		return demand{rule: auth.AnyRole}
	case *pb.Command_GetSchema:
		return onTopic(auth.Lookup, body.GetSchema.Topic, body.GetSchema.Request)
	case *pb.Command_RegisterSchema:
		return onTopic(auth.Produce, body.RegisterSchema.Topic, body.RegisterSchema.Request)
	case *pb.Command_CoordinatorConnect, *pb.Command_NewTxn, *pb.Command_AddPartitionToTxn, *pb.Command_AddSubscriptionToTxn, *pb.Command_EndTxn:
		// Each topic that joins is checked then, and a coordinator serves only the role
		// that began the transaction.
		return demand{rule: auth.AnyRole}
	}
	return demand{rule: auth.Nobody}
}

func onTopic(rule auth.Rule, topic string, request uint64) demand {
	name, err := names.ParseTopic(topic)
	return demand{rule: rule, on: auth.OnTopic(name), misnamed: err, request: request}
}

func onNamespace(rule auth.Rule, namespace string, request uint64) demand {
	name, err := names.ParseNamespace(namespace)
	return demand{rule: rule, on: auth.OnNamespace(name), misnamed: err, request: request}
}

// admit runs a command if the client's role may send it.
func (c *connection) admit(command *pb.Command) error {
	d := demandOf(command)
	if d.rule == auth.Nobody {
		return fmt.Errorf("%w: a client that has connected may not send command %d", errOutOfOrder, command.Type)
	}
	if d.misnamed != nil {
		c.refuse(command, d.request, d.misnamed)
		return nil
	}
	caller, b := c.login.Caller, c.gateway.Broker
	mayNow := func(rule auth.Rule, on auth.Scope) error { return caller.May(rule, on, b.Catalog.View()) }
	if d.check(mayNow) == nil {
		return c.command(command)
	}
	// The grant may be newer than this node's catalog.
	request(c, func(ctx context.Context) (kit.Done, error) { return kit.Done{}, b.Sync(ctx) }, func(_ kit.Done, err error) {
		if err = cmp.Or(err, d.check(mayNow)); err != nil {
			c.gateway.Verifier.Refused(c.socket.RemoteAddr().String(), caller.Role, err)
			c.refuse(command, d.request, err)
		} else if !c.finishing {
			if err := c.command(command); err != nil {
				c.finish(err)
			}
		}
	})
	return nil
}
