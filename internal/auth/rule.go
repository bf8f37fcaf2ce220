package auth

import "github.com/geminga-mq/geminga/internal/names"

// A Rule says who may use a route or a command. A superuser passes every rule
// but Nobody, and an admin of the scope's tenant every rule but that and Superuser.
type Rule uint8

// The rules. The zero value is Nobody, so what names no rule is refused.
const (
	Nobody Rule = iota
	// Public needs no credentials.
	Public
	// AnyRole needs valid credentials, or the anonymous role.
	AnyRole
	// Lookup needs a grant to produce or to consume.
	Lookup
	// Produce needs a grant to produce.
	Produce
	// Consume needs a grant to consume.
	Consume
	// TenantAdmin needs a place among the tenant's admin roles.
	TenantAdmin
	// Superuser needs a place in auth.superusers.
	Superuser
)

func (r Rule) String() string {
	return [...]string{"nobody", "public", "any role", "lookup", "produce", "consume", "tenant admin", "superuser"}[r]
}

// An Action is what a grant allows.
type Action string

// The actions, under Pulsar's names.
const (
	ActionProduce Action = "produce"
	ActionConsume Action = "consume"
)

// A Scope is what a rule is applied to: a tenant, a namespace, a topic or one
// of its subscriptions. The zero value is the cluster, on which nothing can be granted.
type Scope struct {
	// Topic is filled in from the left, as far as the scope goes.
	Topic        names.Topic
	Subscription string
}

// OnNamespace returns a namespace's scope.
func OnNamespace(name names.Namespace) Scope { return OnTopic(names.Topic{Namespace: name}) }

// OnTopic returns a topic's scope.
func OnTopic(name names.Topic) Scope { return Scope{Topic: name} }

// OnSubscription returns a subscription's scope.
func OnSubscription(topic names.Topic, name string) Scope {
	return Scope{Topic: topic, Subscription: name}
}

func (s Scope) String() string {
	switch ns := s.Topic.Namespace; {
	case ns.Tenant == "":
		return "the cluster"
	case ns.Local == "":
		return "tenant " + ns.Tenant
	case s.Topic.Local == "":
		return "namespace " + ns.String()
	case s.Subscription == "":
		return s.Topic.String()
	}
	return "subscription " + s.Subscription + " of " + s.Topic.String()
}
