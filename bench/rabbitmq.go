package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	rabbitQueue = "bench"
	// rabbitPrefetch is the most that a quorum queue grants.
	rabbitPrefetch = 2000
	// One ack covers rabbitAckEvery messages, since Pulsar's client groups its acks too.
	rabbitAckEvery = 100
)

// rabbitMQ is one server with a quorum queue, which confirms after fsync, driven by amqp091-go.
type rabbitMQ struct{ binary string }

// path finds Erlang beside the server, where conda puts it, or else on the PATH.
func (r rabbitMQ) path() string {
	return filepath.Dir(r.binary) + string(os.PathListSeparator) + os.Getenv("PATH")
}

func (r rabbitMQ) command(at site) (*exec.Cmd, string, error) {
	config := filepath.Join(at.dir, "rabbitmq.conf")
	text := fmt.Sprintf("listeners.tcp.1 = %s:%d\ndistribution.listener.interface = %[1]s\nlog.console = true\nlog.console.level = warning\nlog.file = false\n",
		loopback, at.clientPort)
	cmd := exec.Command(r.binary)
	cmd.Env = []string{
		"PATH=" + r.path(),
		"HOME=" + at.dir,
		"LANG=C.UTF-8",
		"RUNNING_UNDER_SYSTEMD=true", // The start script then becomes the server, in place of forking it.
		"ERL_CRASH_DUMP_SECONDS=0",
		"ERL_EPMD_ADDRESS=" + loopback,
		fmt.Sprint("ERL_EPMD_PORT=", at.actorPort),
		fmt.Sprint("RABBITMQ_DIST_PORT=", at.peerPort),
		"RABBITMQ_NODENAME=bench@localhost",
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		"RABBITMQ_CONFIG_FILE=" + config,
		"RABBITMQ_CONF_ENV_FILE=" + filepath.Join(at.dir, "env.conf"),
		"RABBITMQ_ADVANCED_CONFIG_FILE=" + filepath.Join(at.dir, "advanced.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + filepath.Join(at.dir, "plugins"),
		"RABBITMQ_MNESIA_BASE=" + filepath.Join(at.dir, "data"),
		"RABBITMQ_LOG_BASE=" + at.dir,
	}
	return cmd, "", os.WriteFile(config, []byte(text), 0o600)
}

func (r rabbitMQ) aide(at site) (system, site) {
	at.clientPort = at.actorPort
	return portMapper(r), at
}

// portMapper is Erlang's epmd. Left to itself, RabbitMQ starts one that outlives it.
type portMapper rabbitMQ

func (m portMapper) command(at site) (*exec.Cmd, string, error) {
	cmd := exec.Command("env", "epmd", "-address", loopback, "-port", fmt.Sprint(at.clientPort))
	cmd.Env = []string{"PATH=" + rabbitMQ(m).path()}
	return cmd, "", nil
}

func (rabbitMQ) connect(_ context.Context, sites []site, f *flow) (pipe, error) {
	p := &rabbitPipe{flow: f, room: make(chan struct{}, f.window)}
	if err := p.open(sites[0]); err != nil {
		p.close()
		return nil, fmt.Errorf("connect to RabbitMQ: %w", err)
	}
	return p, nil
}

type rabbitPipe struct {
	flow               *flow
	room               chan struct{} // holds a token for each unconfirmed send
	conns              []*amqp.Connection
	producer, consumer *amqp.Channel
	deliveries         <-chan amqp.Delivery
	unacked            uint64 // the tag of the last delivery, if no ack covers it yet
}

func (p *rabbitPipe) open(at site) (err error) {
	for _, channel := range []**amqp.Channel{&p.producer, &p.consumer} {
		conn, err := amqp.Dial(at.clientURL("amqp"))
		if err != nil {
			return err
		}
		p.conns = append(p.conns, conn)
		if *channel, err = conn.Channel(); err != nil {
			return err
		}
	}
	_, err = p.consumer.QueueDeclare(rabbitQueue, true, false, false, false, amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeQuorum})
	if err = errors.Join(err, p.consumer.Qos(min(p.flow.window, rabbitPrefetch), 0, false), p.producer.Confirm(false)); err != nil {
		return err
	}
	go p.confirm(p.producer.NotifyPublish(make(chan amqp.Confirmation, p.flow.window)))
	p.deliveries, err = p.consumer.Consume(rabbitQueue, "", false, false, false, false, nil)
	return err
}

func (p *rabbitPipe) confirm(answers <-chan amqp.Confirmation) {
	for answer := range answers {
		var err error
		if <-p.room; !answer.Ack {
			err = errors.New("the server refused it")
		}
		p.flow.confirm(int(answer.DeliveryTag-1), err)
	}
}

func (p *rabbitPipe) send(ctx context.Context, i int) error {
	select {
	case p.room <- struct{}{}:
		return p.producer.PublishWithContext(ctx, "", rabbitQueue, false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: p.flow.load.message(i)})
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (*rabbitPipe) flush(context.Context) error { return nil }

func (p *rabbitPipe) consume(ctx context.Context, _ int) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case msg, open := <-p.deliveries:
			if !open {
				return errors.New("the server has ended the consumer")
			}
			if err := p.flow.receive(msg.Body); err != nil {
				return err
			}
			if p.unacked = msg.DeliveryTag; p.unacked%uint64(min(rabbitAckEvery, p.flow.window)) == 0 {
				if err := p.ack(); err != nil {
					return fmt.Errorf("ack: %w", err)
				}
			}
		}
	}
}

func (p *rabbitPipe) ack() (err error) {
	if p.unacked > 0 {
		err, p.unacked = p.consumer.Ack(p.unacked, true), 0
	}
	return err
}

// drain closes the consumer, which puts whatever is unacked back in the queue's count.
func (p *rabbitPipe) drain(ctx context.Context) error {
	if err := errors.Join(p.ack(), p.consumer.Close()); err != nil {
		return err
	}
	return poll(ctx, func() (bool, error) {
		queue, err := p.producer.QueueDeclarePassive(rabbitQueue, true, false, false, false, nil)
		return queue.Messages == 0, err
	})
}

func (p *rabbitPipe) close() {
	for _, conn := range p.conns {
		_ = conn.Close() // The server is about to be stopped.
	}
}
