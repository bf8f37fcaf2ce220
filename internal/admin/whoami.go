package admin

import (
	"net/http"

	"github.com/geminga-mq/geminga/internal/identity"
)

// whoami is the answer of GET /api/v1/whoami.
type whoami struct {
	Authentication bool              `json:"authentication"`
	Methods        []identity.Method `json:"methods"`
	// Role is empty if the request has no credentials and there is no anonymous role.
	Role      string `json:"role"`
	Anonymous bool   `json:"anonymous"`
	Superuser bool   `json:"superuser"`
}

func (s *server) whoami(r *http.Request) (any, error) {
	id, err := s.identify(r)
	if credentialsOf(r).Method == "" {
		err = nil
	}
	return whoami{
		Authentication: s.Verifier.On(), Methods: list(s.Verifier.Methods()), Role: id.Role, Anonymous: id.Anonymous, Superuser: id.Superuser,
	}, err
}
