package admin

import (
	"net/http"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
)

const namespacePath = " /admin/v2/namespaces/{tenant}/{namespace}"

func topicPath(domain names.Domain) string {
	return " /admin/v2/" + string(domain) + "/{tenant}/{namespace}/{topic}"
}

func tenantOf(r *http.Request) (string, error) {
	tenant := r.PathValue("tenant")
	return tenant, names.CheckTenant(tenant)
}

func namespaceOf(r *http.Request) (names.Namespace, error) {
	return names.NewNamespace(r.PathValue("tenant"), r.PathValue("namespace"))
}

func topicIn(domain names.Domain) func(*http.Request) (names.Topic, error) {
	return func(r *http.Request) (names.Topic, error) {
		ns, err := namespaceOf(r)
		if err != nil {
			return names.Topic{}, err
		}
		return names.NewTopic(domain, ns, r.PathValue("topic"))
	}
}

func namespaceHolder(r *http.Request) (catalog.Holder, error) {
	name, err := namespaceOf(r)
	return catalog.OnNamespace(name), err
}

func topicHolderIn(domain names.Domain) func(*http.Request) (catalog.Holder, error) {
	return func(r *http.Request) (catalog.Holder, error) {
		name, err := topicIn(domain)(r)
		return catalog.Holder{Topic: name}, err
	}
}
