package catalog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

func TestOneTenantCannotUseUpTheClustersBundles(t *testing.T) {
	v, shop := seeded(t), Tenant{Name: "shop", AdminRoles: []string{"owner"}}
	brief, kept := names.Namespace{Tenant: "shop", Local: "brief"}, names.Namespace{Tenant: "shop", Local: "kept"}
	require.NoError(t, run(v, PutTenant{Tenant: shop}))
	for range maxTenantBundles/names.MaxBundles - 1 {
		require.NoError(t, run(v, CreateNamespace{Name: brief, Bundles: names.MaxBundles}))
		require.NoError(t, run(v, DeleteNamespace{Name: brief}))
	}
	require.NoError(t, run(v, CreateNamespace{Name: kept, Bundles: names.MaxBundles - 2}))
	split := func(i int) error {
		b := v.BundlesIn(v.counters.Namespace)[i]
		return run(v, PlanSplit{Bundle: b, At: b.Range.Lo + 1})
	}
	require.NoError(t, split(0))

	v, err := replay(persistence.History{Snapshot: v.snapshot()})
	require.NoError(t, err)
	require.ErrorIs(t, split(1), fault.NotAllowed)
	require.ErrorContains(t, run(v, CreateNamespace{Name: brief, Bundles: 1}), "tenants update shop")
	require.Equal(t, shop.AdminRoles, v.tenants.get("shop").AdminRoles)
	require.NoError(t, run(v, CreateNamespace{Name: names.Namespace{Tenant: "public", Local: "other"}, Bundles: 1}))

	require.NoError(t, run(v, PutTenant{Tenant: shop, Update: true}))
	require.NoError(t, run(v, CreateNamespace{Name: brief, Bundles: names.MaxBundles}))
}
