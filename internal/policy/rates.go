package policy

// The limits on rates. Only one above 0 holds.
var (
	PublishRate = define(Row{
		Name: "publish_rate", Help: "how fast a topic takes messages", Superuser: true,
		Namespace: Route{"publishRate", "publish-rate"}, Topic: Route{"publishRate", "publish-rate"}, Field: "publishMaxMessageRate", PerCluster: true,
		Flags: []Flag{
			{Name: "msg-publish-rate", Short: "m", Key: "messages", Field: "publishThrottlingRateInMsg", Default: "-1", Help: "messages each second", syntax: number},
			{Name: "byte-publish-rate", Short: "b", Key: "bytes", Field: "publishThrottlingRateInByte", Default: "-1", Help: "bytes each second", syntax: inBytes},
		},
	}, Inflow{Messages: -1, Bytes: -1}, nil)

	DispatchRate = define(outflowRow("dispatch_rate", "a topic delivers, to all its subscriptions together",
		Route{"dispatchRate", "dispatch-rate"}, "topicDispatchRate"), noOutflow, Outflow.check)
	SubscriptionDispatchRate = define(outflowRow("subscription_dispatch_rate", "each subscription delivers",
		Route{"subscriptionDispatchRate", "subscription-dispatch-rate"}, "subscriptionDispatchRate"), noOutflow, Outflow.check)

	SubscribeRate = define(Row{
		Name: "subscribe_rate", Help: "how often one consumer may subscribe to a topic", Superuser: true,
		Namespace: Route{"subscribeRate", "subscribe-rate"}, Topic: Route{"subscribeRate", "subscribe-rate"}, Field: "clusterSubscribeRate", PerCluster: true,
		Flags: []Flag{
			{Name: "subscribe-rate", Key: "times", Field: "subscribeThrottlingRatePerConsumer", Default: "-1", Help: "times in each period", syntax: number},
			{Name: "subscribe-rate-period", Key: "period", Field: "ratePeriodInSecond", Default: "30s", Help: "in seconds", syntax: seconds},
		},
	}, Subscribes{Times: -1, Period: 30}, func(s Subscribes) error { return checkPeriod(s.Times > 0, s.Period) })

	// ResourceGroup names a Group, or is empty.
	ResourceGroup = define(Row{
		Name: "resource_group", Help: "the resource group whose rates the namespace shares", Superuser: true,
		Namespace: Route{"resourcegroup", "resource-group"}, Field: "resource_group_name",
		Flags: []Flag{{Name: "resource-group-name", Help: "a group that exists", syntax: text}},
	}, "", nil)
)

// An Inflow is what may be published in a second.
type Inflow struct {
	Messages int64 `json:"publishThrottlingRateInMsg"`
	Bytes    int64 `json:"publishThrottlingRateInByte"`
}

// An Outflow is what may be delivered in a period: with Relative, on top of what
// is published.
type Outflow struct {
	Messages int64   `json:"dispatchThrottlingRateInMsg"`
	Bytes    int64   `json:"dispatchThrottlingRateInByte"`
	Relative bool    `json:"relativeToPublishRate"`
	Period   Seconds `json:"ratePeriodInSecond"`
}

var noOutflow = Outflow{Messages: -1, Bytes: -1, Period: 1}

func outflowRow(name, who string, route Route, field string) Row {
	return Row{
		Name: name, Help: "how fast " + who, Namespace: route, Topic: route, Field: field, PerCluster: true, Superuser: true,
		Flags: []Flag{
			{Name: "msg-dispatch-rate", Key: "messages", Field: "dispatchThrottlingRateInMsg", Default: "-1", Help: "messages in each period", syntax: number},
			{Name: "byte-dispatch-rate", Key: "bytes", Field: "dispatchThrottlingRateInByte", Default: "-1", Help: "bytes in each period", syntax: inBytes},
			{Name: "dispatch-rate-period", Key: "period", Field: "ratePeriodInSecond", Default: "1s", Help: "in seconds", syntax: seconds},
			{
				Name: "relative-to-publish-rate", Key: "relative", Field: "relativeToPublishRate", Default: "false",
				Help: "allow that much more than is published", Switch: true, syntax: truth,
			},
		},
	}
}

// A period of 0 is one that was left out, and means a second.
func (o Outflow) check() error { return checkPeriod(false, o.Period) }

func checkPeriod(needed bool, period Seconds) error {
	if period < 0 || period == 0 && needed {
		return invalid("ratePeriodInSecond must be 1 or more")
	}
	return nil
}

// Subscribes says how many times in a period a consumer may subscribe.
type Subscribes struct {
	Times  int64   `json:"subscribeThrottlingRatePerConsumer"`
	Period Seconds `json:"ratePeriodInSecond"`
}

// A Group is a resource group: rates for each second, which its namespaces share
// across all nodes. Only one above 0 holds.
type Group struct {
	PublishMessages  int64 `json:"publishRateInMsgs"`
	PublishBytes     int64 `json:"publishRateInBytes"`
	DispatchMessages int64 `json:"dispatchRateInMsgs"`
	DispatchBytes    int64 `json:"dispatchRateInBytes"`
}

// UnlimitedGroup is what a body that names only some of the rates starts from.
var UnlimitedGroup = Group{PublishMessages: -1, PublishBytes: -1, DispatchMessages: -1, DispatchBytes: -1}
