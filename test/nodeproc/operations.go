package nodeproc

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/sleep"
)

// The calls of this file wait out what a sound cluster answers during an election, or
// while a slow machine has it take a node for dead. Any goroutine may make them.

const (
	// operationTime is as long as a node waits for a move, so one that is stuck is not asked for again.
	operationTime = 90 * time.Second
	askInterval   = 50 * time.Millisecond
)

// Move has the node bring a bundle to another, or to itself.
func (n *Node) Move(ctx context.Context, b admin.BundleView, to *Node) error {
	return n.insist(ctx, operation{
		method: http.MethodPut, path: MovePath(b, to),
		notYet: func(r *rest.Refusal) bool { return strings.Contains(r.Error(), "is down, draining or damaged") },
	})
}

// Split has the node halve a bundle.
func (n *Node) Split(ctx context.Context, b admin.BundleView) error {
	return n.insist(ctx, operation{
		method: http.MethodPut, path: SplitPath(b),
		doneAlready: func(r *rest.Refusal) bool { return notFound(r) || strings.Contains(r.Error(), "has no bundle") },
	})
}

// Drain has the node begin to drain another.
func (n *Node) Drain(ctx context.Context, other *Node) error {
	return n.insist(ctx, operation{method: http.MethodPut, path: nodePath(other) + "/drain"})
}

// Remove has the node take another out of the cluster, once that is dead or drained.
func (n *Node) Remove(ctx context.Context, other *Node) error {
	return n.insist(ctx, operation{method: http.MethodDelete, path: nodePath(other), notYet: needed, doneAlready: notFound})
}

// AwaitSafeToStop waits until the node says that the cluster can do without another.
// Until then that one may be a bundle's only ready keeper, as a founder is the catalog's.
func (n *Node) AwaitSafeToStop(ctx context.Context, other *Node) error {
	return n.insist(ctx, operation{method: http.MethodGet, path: nodePath(other) + "/safe-to-stop", notYet: needed})
}

// MovePath is the route that [Node.Move] calls.
func MovePath(b admin.BundleView, to *Node) string {
	return bundlePath(b) + "/unload?destinationBroker=" + to.Name()
}

// SplitPath is the route that [Node.Split] calls.
func SplitPath(b admin.BundleView) string {
	return bundlePath(b) + "/split?splitAlgorithmName=range_equally_divide"
}

func bundlePath(b admin.BundleView) string {
	return "/admin/v2/namespaces/" + b.Namespace + "/" + b.Range
}

func nodePath(n *Node) string { return "/api/v1/cluster/nodes/" + n.Name() }

func needed(r *rest.Refusal) bool { return r.Status == http.StatusPreconditionFailed }

func notFound(r *rest.Refusal) bool { return r.Status == http.StatusNotFound }

type operation struct {
	method, path string
	// notYet knows the refusals, other than 503, that pass by themselves. doneAlready knows
	// those of a repeat whose first call took effect in spite of its 503. Either may be nil.
	notYet, doneAlready func(*rest.Refusal) bool
}

func (n *Node) insist(ctx context.Context, op operation) error {
	ctx, cancel := context.WithTimeout(ctx, operationTime)
	defer cancel()
	var last error
	for inDoubt := false; ; {
		_, err := rest.New(n.AdminURL(), "").Do(ctx, op.method, op.path, nil)
		switch r, refused := errors.AsType[*rest.Refusal](err); {
		case err == nil, refused && inDoubt && op.doneAlready != nil && op.doneAlready(r):
			return nil
		case refused && r.Status == http.StatusServiceUnavailable:
			inDoubt = true
		case !refused || op.notYet == nil || !op.notYet(r):
			return fmt.Errorf("%s %s: %w", op.method, op.path, errors.Join(last, err))
		}
		last = err
		sleep.For(ctx, askInterval) // If ctx ends, the next call says so.
	}
}
