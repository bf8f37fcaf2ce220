package broker

import (
	"context"
	"fmt"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
)

// Seed gives a new cluster public/default, and creates those of the namespaces
// that are missing, with their tenants.
func (b *Broker) Seed(ctx context.Context, namespaces []names.Namespace) error {
	if err := b.Change(ctx, catalog.Seed{Cluster: b.Cluster, Bundles: b.Bundles}); err != nil {
		return fmt.Errorf("create namespace %s: %w", names.Default, err)
	}
	for _, name := range namespaces {
		err := b.ensure(ctx, catalog.PutTenant{Tenant: catalog.Tenant{Name: name.Tenant, Clusters: []string{b.Cluster}}})
		if err == nil {
			err = b.ensure(ctx, catalog.CreateNamespace{Name: name, Bundles: b.Bundles})
		}
		if err != nil {
			return fmt.Errorf("create namespace %s: %w", name, err)
		}
	}
	return nil
}
