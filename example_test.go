package geminga_test

import (
	"context"
	"fmt"
	"os"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/geminga-mq/geminga"
)

func ExampleStart() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "geminga")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	cfg := geminga.DefaultConfig()
	cfg.Node.DataDir, cfg.Node.MinFreeDisk = dir, 0
	cfg.Listen.Pulsar, cfg.Listen.HTTP = 0, 0 // any free ports
	cfg.Log.Level = "warn"
	node, err := geminga.Start(ctx, cfg)
	check(err)
	defer node.Close()

	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: node.URL(), Logger: log.DefaultNopLogger()})
	check(err)
	defer client.Close()
	consumer, err := client.Subscribe(pulsar.ConsumerOptions{Topic: "orders", SubscriptionName: "billing"})
	check(err)
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: "orders"})
	check(err)

	_, err = producer.Send(ctx, &pulsar.ProducerMessage{Payload: []byte("two coffees")})
	check(err)
	msg, err := consumer.Receive(ctx)
	check(err)
	fmt.Println(string(msg.Payload()))
	// Output: two coffees
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
