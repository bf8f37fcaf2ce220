package admin

import (
	"net/http"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/policy"
)

// routeSettings serves the dynamic broker settings, which hold on every node.
func (s *server) routeSettings() {
	const path = " /admin/v2/brokers/configuration"
	s.handle("GET"+path, auth.Superuser, func(*http.Request) (any, error) { return policy.SettingNames(), nil })
	s.handle("GET"+path+"/values", auth.Superuser, func(*http.Request) (any, error) {
		texts, _ := s.Broker.Catalog.View().Settings()
		return texts, nil
	})
	s.handle("GET"+path+"/runtime", auth.Superuser, func(*http.Request) (any, error) {
		_, set := s.Broker.Catalog.View().Settings()
		texts := policy.Runtime(set.Over(s.Broker.Defaults))
		texts["clusterName"] = s.Broker.Cluster
		return texts, nil
	})
	s.handle("POST"+path+"/{name}/{value...}", auth.Superuser, func(r *http.Request) (any, error) {
		if r.PathValue("value") == "" {
			return nil, fault.New(fault.Invalid, "the value is empty; DELETE removes a setting")
		}
		return s.changeSetting(r)
	})
	s.handle("DELETE"+path+"/{name}", auth.Superuser, s.changeSetting)
}

// changeSetting answers with 200 where other writes have 204, as Pulsar does.
func (s *server) changeSetting(r *http.Request) (any, error) {
	change := catalog.SetSetting{Name: r.PathValue("name"), Text: r.PathValue("value"), Creation: policy.AutoTopicCreation.In(s.Broker.Defaults)}
	if err := s.Broker.Change(r.Context(), change); err != nil {
		return nil, err
	}
	texts, _ := s.Broker.Catalog.View().Settings()
	_, ignored := policy.Dynamic(texts, s.Broker.Defaults)
	for _, name := range policy.SettingNames() {
		if cause := ignored[name]; cause != nil {
			s.Log.Warn("a dynamic setting has no effect", "setting", name, "value", texts[name], "cause", cause)
		}
	}
	// With a content type, the Java client would wait for ever.
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) }), nil
}
