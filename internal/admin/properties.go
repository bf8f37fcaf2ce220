package admin

import (
	"net/http"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/session"
	"github.com/geminga-mq/geminga/topics"
)

func (s *server) routeProperties() {
	route(s, "GET"+namespacePath+"/properties", auth.TenantAdmin, namespaceHolder, s.properties)
	route(s, "PUT"+namespacePath+"/properties", auth.TenantAdmin, namespaceHolder, s.putProperties)
	route(s, "DELETE"+namespacePath+"/properties", auth.TenantAdmin, namespaceHolder, func(r *http.Request, on catalog.Holder) (any, error) {
		return nil, s.Broker.Change(r.Context(), catalog.ChangeProperties{On: on, Clear: true})
	})
	route(s, "GET"+namespacePath+"/property/{key}", auth.TenantAdmin, namespaceHolder, s.property)
	route(s, "PUT"+namespacePath+"/property/{key}/{value}", auth.TenantAdmin, namespaceHolder, func(r *http.Request, on catalog.Holder) (any, error) {
		return nil, s.Broker.Change(r.Context(), catalog.ChangeProperties{On: on, Put: map[string]string{r.PathValue("key"): r.PathValue("value")}})
	})
	route(s, "DELETE"+namespacePath+"/property/{key}", auth.TenantAdmin, namespaceHolder, func(r *http.Request, on catalog.Holder) (any, error) {
		old, _ := s.property(r, on) // Removing what is not there is no error.
		return old, s.Broker.Change(r.Context(), catalog.ChangeProperties{On: on, Remove: []string{r.PathValue("key")}})
	})
	for _, domain := range names.Domains {
		topic := topicHolderIn(domain)
		route(s, "GET"+topicPath(domain)+"/properties", auth.Lookup, topic, s.properties)
		route(s, "PUT"+topicPath(domain)+"/properties", auth.TenantAdmin, topic, s.putProperties)
		route(s, "DELETE"+topicPath(domain)+"/properties", auth.TenantAdmin, topic, func(r *http.Request, on catalog.Holder) (any, error) {
			if !r.URL.Query().Has("key") {
				return nil, fault.New(fault.Invalid, "name the property to remove with ?key=")
			}
			return nil, s.Broker.Change(r.Context(), catalog.ChangeProperties{On: on, Remove: r.URL.Query()["key"]})
		})
		route(s, "GET"+subscriptionPath(domain)+"/properties", auth.Consume, subscriptionIn(domain), s.subscriptionProperties)
		route(s, "PUT"+subscriptionPath(domain)+"/properties", auth.Consume, subscriptionIn(domain), s.replaceSubscriptionProperties)
	}
}

func (s *server) properties(_ *http.Request, on catalog.Holder) (any, error) {
	return s.Broker.Catalog.View().Properties(on)
}

func (s *server) property(r *http.Request, on catalog.Holder) (any, error) {
	properties, err := s.Broker.Catalog.View().Properties(on)
	value, ok := properties[r.PathValue("key")]
	if !ok {
		return nil, err
	}
	return plainText(value), nil
}

func (s *server) putProperties(r *http.Request, on catalog.Holder) (any, error) {
	change := catalog.ChangeProperties{On: on}
	if err := readJSON(r, &change.Put); err != nil {
		return nil, err
	}
	return nil, s.Broker.Change(r.Context(), change)
}

func (s *server) subscriptionProperties(r *http.Request, sub subscription) (any, error) {
	all, err := s.Broker.Subscriptions(r.Context(), sub.topic)
	if err != nil {
		return nil, err
	}
	for _, one := range all {
		if one.Name == sub.name {
			return object(one.Properties), nil
		}
	}
	return nil, fault.New(fault.SubscriptionNotFound, "%s has no subscription %q", sub.topic, sub.name)
}

func (s *server) replaceSubscriptionProperties(r *http.Request, sub subscription) (any, error) {
	label := topics.Label{Subscription: sub.name}
	if err := readJSON(r, &label.Properties); err != nil {
		return nil, err
	}
	if err := checkSubscriptionProperties(label.Properties); err != nil {
		return nil, err
	}
	return nil, s.Broker.TellMembers(r.Context(), sub.topic, label, fault.SubscriptionNotFound)
}

func checkSubscriptionProperties(properties map[string]string) error {
	size := 0
	for key, value := range properties {
		size += len(key) + len(value)
	}
	if size > session.MaxPropertyBytes {
		return fault.New(fault.Invalid, "the subscription's properties have %d bytes; send at most %d", size, session.MaxPropertyBytes)
	}
	return nil
}
