package admincmd

var force = flag{names: "force -f", kind: toggle, query: "force", usage: "do it even to what is in use, ending its clients"}

func tenants() noun {
	settings := []flag{
		{names: "admin-roles -r", kind: words, field: "adminRoles", usage: "the roles that may manage the tenant"},
		{names: "allowed-clusters -c", kind: words, field: "allowedClusters", usage: "the clusters that it may use; for a new tenant, by default all"},
	}
	return noun{name: "tenants", short: "Manage tenants, which own namespaces", verbs: []verb{
		{name: "list", short: "List the tenants", route: "GET /admin/v2/tenants", print: printLines},
		{name: "get", short: "Show a tenant", args: one(tenantArg), route: "GET"},
		{name: "create", short: "Create a tenant", example: "shop --admin-roles ops", args: one(tenantArg), flags: settings, run: createTenant},
		{name: "update", short: "Change a tenant, keeping what no flag names", args: one(tenantArg), flags: settings, run: update("POST")},
		{name: "delete", short: "Delete a tenant; with --force, all that it holds too", args: one(tenantArg), flags: []flag{force}, route: "DELETE"},
	}}
}

func createTenant(c *call) error {
	allowed := get[[]string](c, "allowed-clusters")
	if len(allowed) == 0 {
		if err := c.read("GET /admin/v2/clusters", &allowed); err != nil {
			return err
		}
	}
	return c.send("PUT", map[string]any{"adminRoles": c.value("admin-roles"), "allowedClusters": allowed})
}

// update changes only the fields whose flags are given, where the route replaces all.
func update(method string) func(*call) error {
	return func(c *call) error {
		fields := map[string]any{}
		if err := c.read("GET", &fields); err != nil {
			return err
		}
		for _, f := range c.verb.flags {
			if c.given(f.name()) {
				fields[f.field] = c.value(f.name())
			}
		}
		return c.send(method, fields)
	}
}
