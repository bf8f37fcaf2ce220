package policy

import (
	"time"

	"github.com/geminga-mq/geminga/internal/names"
)

// The limits on counts and sizes. 0 lifts each.
var (
	MaxTopics = limit("max_topics", "topics in the namespace, each partition counted", "max_topics_per_namespace",
		Route{"maxTopicsPerNamespace", "max-topics-per-namespace"}, Route{}, "t")
	MaxProducers = limit("max_producers", "producers of a topic", "max_producers_per_topic",
		Route{"maxProducersPerTopic", "max-producers-per-topic"}, Route{"maxProducers", "max-producers"}, "p")
	MaxConsumers = limit("max_consumers", "consumers of a topic", "max_consumers_per_topic",
		Route{"maxConsumersPerTopic", "max-consumers-per-topic"}, Route{"maxConsumers", "max-consumers"}, "c")
	MaxConsumersPerSubscription = limit("max_consumers_per_subscription", "consumers of a subscription", "max_consumers_per_subscription",
		Route{"maxConsumersPerSubscription", "max-consumers-per-subscription"},
		Route{"maxConsumersPerSubscription", "max-consumers-per-subscription"}, "c")
	MaxSubscriptions = limit("max_subscriptions", "subscriptions of a topic", "max_subscriptions_per_topic",
		Route{"maxSubscriptionsPerTopic", "max-subscriptions-per-topic"}, Route{"maxSubscriptionsPerTopic", "max-subscriptions-per-topic"}, "m")
	MaxUnackedPerConsumer = limit("max_unacked_per_consumer", "unacked messages of a consumer", "max_unacked_messages_per_consumer",
		Route{"maxUnackedMessagesPerConsumer", "max-unacked-messages-per-consumer"},
		Route{"maxUnackedMessagesOnConsumer", "max-unacked-messages-per-consumer"}, "c")
	MaxUnackedPerSubscription = limit("max_unacked_per_subscription", "unacked messages of a subscription", "max_unacked_messages_per_subscription",
		Route{"maxUnackedMessagesPerSubscription", "max-unacked-messages-per-subscription"},
		Route{"maxUnackedMessagesOnSubscription", "max-unacked-messages-per-subscription"}, "c")

	MaxMessageSize = define(Row{
		Name: "max_message_size", Help: "the size of the largest message or batch",
		Namespace: Route{"maxMessageSize", "max-message-size"}, Topic: Route{"maxMessageSize", "max-message-size"},
		Flags: []Flag{{Name: "max-message-size", Short: "m", Help: "such as 1M; 0: the node's limit", syntax: inBytes}},
	}, 0, notNegative[int64]("maxMessageSize must be 0 or more"))
)

// limit defines a count. Its flag is named as its command is.
func limit(name, what, field string, namespace, topic Route, short string) Policy[int64] {
	return define(Row{
		Name: name, Help: "the most " + what, Namespace: namespace, Topic: topic, Field: field,
		Flags: []Flag{{Name: namespace.Command, Short: short, Help: "0: no limit", syntax: number}},
	}, 0, notNegative[int64](namespace.Path+" must be 0 or more"))
}

// The policies that say what clients may do.
var (
	Deduplication = define(Row{
		Name: "deduplication", Help: "whether a send is dropped whose sequence id its producer has used before",
		Namespace: Route{"deduplication", "deduplication"}, Topic: Route{"deduplicationEnabled", "deduplication"},
		Field: "deduplicationEnabled", Flags: switches("", ""),
	}, false, nil)

	AutoTopicCreation = define(Row{
		Name: "auto_topic_creation", Help: "whether and how a client's first use creates a topic",
		Namespace: Route{"autoTopicCreation", "auto-topic-creation"}, Field: "autoTopicCreationOverride",
		Flags: append(switches("allowAutoTopicCreation", "allow"),
			Flag{Name: "type", Short: "t", Key: "type", Field: "topicType", Default: NonPartitioned, Help: "partitioned or non-partitioned", syntax: lowerCase},
			Flag{Name: "num-partitions", Short: "n", Key: "partitions", Field: "defaultNumPartitions", Optional: true, Help: "of a partitioned one", syntax: number}),
	}, TopicCreation{Allow: true, Type: NonPartitioned}, TopicCreation.check)

	AutoSubscriptionCreation = define(Row{
		Name: "auto_subscription_creation", Help: "whether a client's first use creates a subscription",
		Namespace: Route{"autoSubscriptionCreation", "auto-subscription-creation"},
		Topic:     Route{"autoSubscriptionCreation", "auto-subscription-creation"}, Field: "autoSubscriptionCreationOverride",
		Flags: []Flag{{
			Name: "enable", Short: "e", Key: "allow", Field: "allowAutoSubscriptionCreation", Default: "false",
			Help: "allow it; without this flag it is refused", Switch: true, syntax: truth,
		}},
	}, SubscriptionCreation{Allow: true}, nil)

	SubscriptionTypes = define(Row{
		Name: "subscription_types", Help: "the types of subscription that consumers may use",
		Namespace: Route{"subscriptionTypesEnabled", "subscription-types-enabled"},
		Topic:     Route{"subscriptionTypesEnabled", "subscription-types-enabled"}, Field: "subscription_types_enabled",
		Flags: []Flag{{Name: "types", Short: "t", Help: "some of Exclusive, Shared, Failover and Key_Shared, with commas", syntax: words}},
	}, []string{}, func(types []string) error {
		for _, t := range types {
			if err := oneOf("subscription type", t, "Exclusive", "Shared", "Failover", "Key_Shared"); err != nil {
				return err
			}
		}
		return nil
	})

	DelayedDelivery = define(Row{
		Name: "delayed_delivery", Help: "whether, and by how much, a producer may delay a message",
		Namespace: Route{"delayedDelivery", "delayed-delivery"}, Topic: Route{"delayedDelivery", "delayed-delivery"}, Field: "delayed_delivery_policies",
		Flags: append(switches("active", "allow"),
			Flag{Name: "time", Short: "t", Key: "tick", Field: "tickTime", Default: "1s", Help: "how late a message may come", syntax: millis},
			Flag{Name: "maxDelay", Key: "max", Field: "maxDeliveryDelayInMillis", Default: "0", Help: "such as 1h; 0: no limit", syntax: millis}),
	}, Delays{Active: true, Tick: 1000}, Delays.check)
)

var millis = duration(time.Millisecond, time.Second)

// The types of a TopicCreation.
const (
	Partitioned    = "partitioned"
	NonPartitioned = "non-partitioned"
)

// TopicCreation says what a client's first use of a name creates.
type TopicCreation struct {
	Allow      bool   `json:"allowAutoTopicCreation"`
	Type       string `json:"topicType,omitempty"`
	Partitions *int   `json:"defaultNumPartitions,omitempty"`
}

// Count returns the number of partitions; 0 if there are to be none.
func (c TopicCreation) Count() int {
	if c.Partitions == nil {
		return 0
	}
	return *c.Partitions
}

func (c TopicCreation) check() error {
	// Pulsar's admin clients compare these texts.
	const lead = "Invalid configuration for autoTopicCreationOverride. the detail is [defaultNumPartitions] "
	switch {
	case !c.Allow:
		return nil
	case c.Type == NonPartitioned && c.Partitions != nil:
		return invalid(lead + "is not allowed to be set when the type is non-partition.")
	case c.Type == Partitioned && c.Partitions == nil:
		return invalid(lead + "cannot be null when the type is partitioned.")
	case c.Type == Partitioned && c.Count() < 1:
		return invalid(lead + "cannot be less than 1 for partition type.")
	case c.Count() > names.MaxPartitions:
		return invalid(lead+"cannot be more than %d.", names.MaxPartitions)
	}
	return oneOf("topic type", c.Type, Partitioned, NonPartitioned)
}

// SubscriptionCreation says whether a consumer's first use creates a subscription.
type SubscriptionCreation struct {
	Allow bool `json:"allowAutoSubscriptionCreation"`
}

// Delays rules delayed delivery. Its times are milliseconds.
type Delays struct {
	Active bool `json:"active"`
	// Tick is how late a message may come. It changes nothing, as the node's own is finer.
	Tick float64 `json:"tickTime"`
	// Java's and Go's admin clients name the longest delay differently.
	MaxByJava int64 `json:"maxDeliveryDelayInMillis,omitempty"`
	MaxByGo   int64 `json:"maxDelayInMillis,omitempty"`
}

// Max returns the longest delay; 0 if there is no limit.
func (d Delays) Max() time.Duration { return span(max(d.MaxByJava, d.MaxByGo), time.Millisecond) }

func (d Delays) check() error {
	if d.Tick < 0 || d.MaxByJava < 0 || d.MaxByGo < 0 {
		return invalid("delayed delivery: times must be 0 or more")
	}
	return nil
}
