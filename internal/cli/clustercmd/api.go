package clustercmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/admin"
)

const callTime = time.Minute

// An api is the address of a node's HTTP routes.
type api string

func apiOf(cmd *cobra.Command) api {
	return api(strings.TrimRight(cmd.Flag("admin-url").Value.String(), "/"))
}

// call reads the answer into answer, unless that is nil.
func (a api) call(ctx context.Context, method, path string, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, string(a)+path, nil)
	if err != nil {
		return fmt.Errorf("--admin-url or GEMINGA_ADMIN_URL is %q: want http://HOST:PORT", a)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return fmt.Errorf("no node at %s: %w; set --admin-url or GEMINGA_ADMIN_URL", a, err)
	}
	defer resp.Body.Close()
	var refusal struct{ Reason string }
	switch body := json.NewDecoder(resp.Body); {
	case resp.StatusCode < http.StatusMultipleChoices && answer == nil:
		return nil
	case resp.StatusCode < http.StatusMultipleChoices:
		return body.Decode(answer)
	case body.Decode(&refusal) == nil && refusal.Reason != "":
		return errors.New(refusal.Reason)
	}
	return fmt.Errorf("%s answers %s; is it a node's listen.http?", a, resp.Status)
}

func (a api) cluster(ctx context.Context) (view admin.ClusterView, err error) {
	err = a.call(ctx, http.MethodGet, "/api/v1/cluster", &view)
	return view, err
}
