package admin_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/admin"
)

func TestOnlyPulsarsCallsWaitForANodeToStart(t *testing.T) {
	routes := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	for name, c := range map[string]struct {
		path   string
		start  time.Duration
		routes http.Handler
		status int
		waited time.Duration
	}{
		"an admin call":      {"/admin/v2/tenants", time.Second, routes, http.StatusNoContent, time.Second},
		"a lookup":           {"/lookup/v2/topic/persistent/a/b/c", time.Second, routes, http.StatusNoContent, time.Second},
		"a slow start":       {"/admin/v2/tenants", time.Minute, routes, http.StatusServiceUnavailable, 10 * time.Second},
		"a start that fails": {"/admin/v2/tenants", time.Second, nil, http.StatusServiceUnavailable, time.Second},
		"readiness":          {"/readyz", time.Second, routes, http.StatusServiceUnavailable, 0},
		"liveness":           {"/healthz", time.Second, routes, http.StatusOK, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			door, answer, began := admin.NewDoor(), httptest.NewRecorder(), time.Now()
			defer time.AfterFunc(c.start, func() { door.Settle(c.routes) }).Stop()
			door.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, c.path, nil))
			require.Equal(t, c.status, answer.Code, name)
			require.Equal(t, c.waited, time.Since(began), name)
		})
	}
}
