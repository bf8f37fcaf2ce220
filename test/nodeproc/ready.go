package nodeproc

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	// startTimeout outlasts a node's own waits: 20 s for the others' word on its logs, and a
	// minute for replicas that it has emptied.
	startTimeout = 3 * time.Minute
	pollInterval = 5 * time.Millisecond
)

// An address is where a node listens.
type address struct{ url, adminURL string }

// awaitReady takes the address from p's own log before it asks /readyz, so
// that another server on the same port cannot answer for a node that failed.
func (n *Node) awaitReady(ctx context.Context, p *process) (address, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		if addr, ok := announced(n.LogSince(p.logOffset)); ok && serves(ctx, addr.adminURL) {
			return addr, nil
		}
		select {
		case <-p.exited:
			return address{}, fmt.Errorf("it ended before it was ready (%v)", p.cmd.ProcessState)
		case <-ctx.Done():
			return address{}, fmt.Errorf("it did not become ready: %w", ctx.Err())
		case <-time.After(pollInterval):
		}
	}
}

// announced finds the line with which a node reports that it is ready.
func announced(log string) (address, bool) {
	for line := range strings.Lines(log) {
		var record struct {
			Msg      string `json:"msg"`
			URL      string `json:"url"`
			AdminURL string `json:"admin_url"`
		}
		if json.Unmarshal([]byte(line), &record) == nil && record.Msg == "ready" {
			return address{record.URL, record.AdminURL}, true
		}
	}
	return address{}, false
}

func serves(ctx context.Context, adminURL string) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, adminURL+"/readyz", nil)
	if err != nil {
		return false
	}
	req.Close = true // A pooled connection would outlive the process.
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}
