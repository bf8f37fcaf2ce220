package admin

import (
	"net/http"

	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/names"
)

type (
	health struct {
		Status string `json:"status"`
	}
	lookupData struct {
		BrokerURL string `json:"brokerUrl"`
		// The C++ client needs the key even if there is no such port.
		BrokerURLTLS string `json:"brokerUrlTls"`
		NativeURL    string `json:"nativeUrl"`
		HTTPURL      string `json:"httpUrl"`
		HTTPURLTLS   string `json:"httpUrlTls,omitempty"`
	}
)

func (s *server) routeNode() {
	s.handle("GET /healthz", auth.Public, func(*http.Request) (any, error) { return health{"alive"}, nil })
	s.handle("GET /readyz", auth.Public, s.readiness)
	for _, domain := range names.Domains {
		route(s, "GET /lookup/v2/topic/"+string(domain)+"/{tenant}/{namespace}/{topic}", auth.Lookup, topicIn(domain), s.lookup)
		route(s, "GET /lookup/v2/topic/"+string(domain)+"/{tenant}/{namespace}/{topic}/bundle", auth.Lookup, topicIn(domain), s.lookupBundle)
	}
}

func (s *server) readiness(*http.Request) (any, error) {
	return health{"ready"}, s.Ready()
}

func (s *server) urls(r *http.Request, owner *cluster.URLs) cluster.URLs {
	return s.Addresses.Of(owner, hostOf(r))
}

func (s *server) lookup(r *http.Request, name names.Topic) (any, error) {
	owner, err := s.Broker.Lookup(r.Context(), name)
	urls := s.urls(r, owner)
	return lookupData{BrokerURL: urls.Pulsar, NativeURL: urls.Pulsar, HTTPURL: urls.HTTP, BrokerURLTLS: urls.PulsarTLS, HTTPURLTLS: urls.HTTPS}, err
}
