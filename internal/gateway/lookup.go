package gateway

import (
	"context"
	"net"

	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

func (c *connection) partitions(command *pb.Command, msg *pb.Partitions) {
	request(c, func(ctx context.Context) (int, error) {
		name, err := names.ParseTopic(msg.Topic)
		if err != nil {
			return 0, err
		}
		return c.gateway.Broker.Partitions(ctx, name, msg.Create == nil || *msg.Create)
	}, func(count int, err error) {
		if err != nil {
			c.refuse(command, msg.Request, err)
			return
		}
		answer := &pb.PartitionsResponse{Request: &msg.Request, Partitions: new(uint32(count)), Failed: new(false)}
		c.reply(&pb.Command{Body: &pb.Command_PartitionsResponse{PartitionsResponse: answer}})
	})
}

func (c *connection) lookup(command *pb.Command, msg *pb.Lookup) {
	request(c, func(ctx context.Context) (*cluster.URLs, error) {
		name, err := names.ParseTopic(msg.Topic)
		if err != nil {
			return nil, err
		}
		return c.gateway.Broker.Lookup(ctx, name)
	}, func(owner *cluster.URLs, err error) {
		if err != nil {
			c.refuse(command, msg.Request, err)
			return
		}
		via, _, _ := net.SplitHostPort(c.socket.LocalAddr().String())
		urls := c.gateway.Addresses.Of(owner, via)
		answer := &pb.LookupResponse{
			Request: &msg.Request, Kind: new(pb.LookupResponse_KIND_CONNECT), Url: urls.Pulsar, TlsUrl: urls.PulsarTLS,
			Authoritative: true, ThroughServiceUrl: c.gateway.Addresses.Relayed(),
		}
		c.reply(&pb.Command{Body: &pb.Command_LookupResponse{LookupResponse: answer}})
	})
}
