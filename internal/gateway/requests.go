package gateway

import (
	"context"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/wire"
	"github.com/geminga-mq/geminga/internal/wire/pb"
)

// request runs work that waits, and then its result in the actor.
func request[T any](c *connection, work func(context.Context) (T, error), then func(T, error)) {
	if c.requests >= maxRequests {
		var none T
		then(none, errBusy)
		return
	}
	c.requests++
	kit.Go(c.host, func(ctx context.Context) (T, error) {
		ctx, cancel := context.WithTimeout(ctx, broker.Patience)
		defer cancel()
		return work(ctx)
	}, func(result T, err error) {
		c.requests--
		then(result, err)
	})
}

// ask is a request to one actor.
func ask[R any](c *connection, to kit.PID, msg any, then func(R, error)) {
	request(c, func(ctx context.Context) (R, error) { return kit.Ask[R](ctx, c.host.System(), to, msg) }, then)
}

func (c *connection) reply(command *pb.Command) {
	c.replies = wire.AppendCommand(c.replies, command)
	c.settle()
}

// flush hands the replies so far to the writer.
func (c *connection) flush() {
	if len(c.replies) > 0 {
		c.writer.put(output{replies: c.replies})
		c.replies = nil
	}
}

func (c *connection) succeed(request uint64) {
	c.reply(&pb.Command{Body: &pb.Command_Success{Success: &pb.Success{Request: &request}}})
}

func (c *connection) fail(request uint64, err error) {
	c.reply(&pb.Command{Body: &pb.Command_Error{Error: &pb.Error{Request: &request, Code: wire.Code(err), Text: new(err.Error())}}})
}

func (c *connection) failIf(request uint64, err error) {
	if err != nil {
		c.fail(request, err)
	}
}

func (c *connection) conclude(request uint64, err error) {
	if err != nil {
		c.fail(request, err)
		return
	}
	c.succeed(request)
}

// refuse answers a command in the form that its client waits for.
func (c *connection) refuse(command *pb.Command, request uint64, err error) {
	code, text := wire.Code(err), err.Error()
	switch command.Body.(type) {
	case *pb.Command_Partitions:
		c.reply(&pb.Command{Body: &pb.Command_PartitionsResponse{PartitionsResponse: &pb.PartitionsResponse{
			Request: &request, Partitions: new(uint32(0)), Failed: new(true), Code: code, Text: text,
		}}})
	case *pb.Command_Lookup:
		c.reply(&pb.Command{Body: &pb.Command_LookupResponse{LookupResponse: &pb.LookupResponse{
			Request: &request, Kind: new(pb.LookupResponse_KIND_FAILED), Code: code, Text: text,
		}}})
	case *pb.Command_GetSchema:
		c.reply(&pb.Command{Body: &pb.Command_GetSchemaResponse{GetSchemaResponse: &pb.GetSchemaResponse{
			Request: &request, Code: code, Text: text,
		}}})
	case *pb.Command_RegisterSchema:
		c.reply(&pb.Command{Body: &pb.Command_RegisterSchemaResponse{RegisterSchemaResponse: &pb.RegisterSchemaResponse{
			Request: &request, Code: code, Text: text,
		}}})
	default:
		c.fail(request, err)
	}
}
