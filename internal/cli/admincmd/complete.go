package admincmd

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/names"
)

// completionTime is how long the shell waits for a node's names.
const completionTime = 5 * time.Second

func (v verb) complete(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) >= len(v.args) {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return v.completer(v.args[len(args)].choices)(cmd, args, typed)
}

func (v verb) completer(choices func(*call, string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		c, err := v.newCall(cmd, args)
		if err != nil || choices == nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(c.ctx, completionTime)
		defer cancel()
		c.ctx = ctx
		// A shell takes a line for a choice, and a tab for the start of its description.
		found := slices.DeleteFunc(choices(c, typed), func(choice string) bool {
			return !strings.HasPrefix(choice, typed) || cli.Printable(choice) != choice
		})
		if slices.ContainsFunc(found, func(choice string) bool { return strings.HasSuffix(choice, "/") }) {
			return found, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

// names returns the list at path, between prefix and suffix.
func (c *call) names(path, prefix, suffix string) (found []string) {
	_ = c.api.Get(c.ctx, path, &found) // A shell has nowhere to show an error.
	for i, name := range found {
		found[i] = prefix + name + suffix
	}
	return found
}

func listed(path string) func(*call, string) []string {
	return func(c *call, _ string) []string { return c.names(path, "", "") }
}

func namespaceChoices(c *call, typed string) []string {
	if tenant, _, whole := strings.Cut(typed, "/"); whole {
		return c.names(rest.Path("/admin/v2/namespaces", tenant), "", "")
	}
	return c.names("/admin/v2/tenants", "", "/")
}

// topicChoices completes a part at a time, in whichever form the name was begun.
func topicChoices(c *call, typed string) []string {
	domain, prefix := string(names.Persistent), ""
	if scheme, _, whole := strings.Cut(typed, "://"); whole {
		domain, prefix = scheme, scheme+"://"
	}
	topics := func(tenant, namespace, prefix string) []string {
		path := rest.Path("/admin/v2", domain, tenant, namespace)
		found := append(c.names(path+"/partitioned", "", ""), c.names(path, "", "")...)
		for i, name := range found {
			found[i] = prefix + strings.TrimPrefix(name, domain+"://"+tenant+"/"+namespace+"/")
		}
		return found
	}
	switch parts := strings.Split(strings.TrimPrefix(typed, prefix), "/"); {
	case len(parts) > 2:
		return topics(parts[0], parts[1], prefix+parts[0]+"/"+parts[1]+"/")
	case len(parts) == 2:
		return c.names(rest.Path("/admin/v2/namespaces", parts[0]), prefix, "/")
	case prefix != "":
		return c.names("/admin/v2/tenants", prefix, "/")
	}
	return append(topics(names.Default.Tenant, names.Default.Local, ""), c.names("/admin/v2/tenants", "", "/")...)
}
