package catalog

import (
	"google.golang.org/protobuf/proto"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/records"
)

// maxTenantBundles is how many bundles a tenant may make, in namespaces and by
// splits, until a superuser writes the tenant again. No bundle's number is used
// twice, so one tenant's admin could otherwise use up the cluster's.
const maxTenantBundles = 16_384

// charge returns the record of a tenant that exists, after it has made more bundles.
func (v *View) charge(name string, bundles int) (*records.Tenant, error) {
	tenant := proto.CloneOf(v.tenants.get(name))
	if tenant.BundlesMade += uint32(bundles); tenant.BundlesMade > maxTenantBundles {
		return nil, fault.New(fault.NotAllowed,
			"tenant %[1]s would pass its limit of %[2]d new bundles, deleted ones included; a superuser allows as many again with `geminga admin tenants update %[1]s`",
			name, maxTenantBundles)
	}
	return tenant, nil
}
