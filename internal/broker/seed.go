package broker

import (
	"context"
	"fmt"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
)

// Seed gives a new cluster public/default, and creates those of the namespaces
// that are missing, with their tenants.
func (b *Broker) Seed(ctx context.Context, namespaces []catalog.CreateNamespace) error {
	seed := catalog.Seed{Cluster: b.Cluster, Bundles: b.Bundles}
	for _, ns := range namespaces {
		if ns.Name == names.Default {
			seed.Policies = ns.Policies
		}
	}
	if err := b.Change(ctx, seed); err != nil {
		return fmt.Errorf("create namespace %s: %w", names.Default, err)
	}
	for _, ns := range namespaces {
		if err := b.ensureNamespace(ctx, ns); err != nil {
			return fmt.Errorf("create namespace %s: %w", ns.Name, err)
		}
	}
	return nil
}

// ensureNamespace creates a namespace and its tenant, unless they exist.
func (b *Broker) ensureNamespace(ctx context.Context, ns catalog.CreateNamespace) error {
	if err := b.ensure(ctx, catalog.PutTenant{Tenant: catalog.Tenant{Name: ns.Name.Tenant, Clusters: []string{b.Cluster}}}); err != nil {
		return err
	}
	return b.ensure(ctx, ns)
}
