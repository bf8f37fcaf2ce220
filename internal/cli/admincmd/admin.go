package admincmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
)

// nouns returns every table.
func nouns() []noun {
	return []noun{
		clusters(), brokers(), tenants(), namespaces(), topics(), topicPolicies(), resourceGroups(), schemas(), transactions(), archive(),
	}
}

// A noun is a kind of thing, and what can be done to it.
type noun struct {
	name, short string
	aliases     []string
	verbs       []verb
}

// A verb is one command.
type verb struct {
	name, short string
	aliases     []string
	// long is more help, and example what may follow the verb.
	long, example string
	// args are the arguments. The first gives the path that a route starts from.
	args  []argument
	flags []flag
	// route is a method and a path, as in "POST /skip/{count}". Braces name a flag, or
	// an argument in lower case. A path from /admin, /lookup or /api stands alone.
	route string
	// print shows the route's answer; by default as indented JSON.
	print func(*call, rest.Answer) error
	// run does the work of a verb that is more than its route.
	run func(*call) error
}

// New returns the admin command. Its root needs rest.AddFlags, and its arguments Respell.
func New() *cobra.Command {
	admin := cli.Group("admin", "Manage tenants, namespaces, topics and policies, as with pulsar-admin")
	admin.Long = `Manage tenants, namespaces, topics and policies, as with pulsar-admin.

The exit status is 0 if the work is done, 1 if it is refused or fails, 2 for a
wrong command line, 3 if no node can serve it now, 4 if something that it names
does not exist, and 5 if the credentials do not allow it.`
	admin.SetFlagErrorFunc(explainUnsupported)
	for _, n := range nouns() {
		cmd := cli.Group(n.name, n.short)
		cmd.Aliases = n.aliases
		for _, v := range n.verbs {
			cmd.AddCommand(v.command(n.name))
		}
		admin.AddCommand(cmd)
	}
	return admin
}

func (v verb) command(noun string) *cobra.Command {
	cmd := &cobra.Command{Use: v.name, Aliases: v.aliases, Short: v.short, Args: v.checkCount, ValidArgsFunction: v.complete}
	for _, a := range v.args {
		if a.optional {
			cmd.Use += " [" + a.name + "]"
		} else {
			cmd.Use += " " + a.name
		}
	}
	if v.long != "" {
		cmd.Long = v.short + ".\n\n" + v.long
	}
	if v.example != "" {
		cmd.Example = fmt.Sprintf("  geminga admin %s %s %s", noun, v.name, v.example)
	}
	for _, f := range v.flags {
		f.addTo(cmd, v)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := v.newCall(cmd, args)
		if err != nil {
			return err
		}
		if v.run != nil {
			return v.run(c)
		}
		return c.perform()
	}
	return cmd
}

func (v verb) checkCount(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) > len(v.args):
		return fmt.Errorf("%q is one argument too many; usage: %s", args[len(v.args)], cmd.UseLine())
	case len(args) < len(v.args) && !v.args[len(args)].optional:
		return fmt.Errorf("%s is missing; usage: %s", v.args[len(args)].name, cmd.UseLine())
	}
	return nil
}
