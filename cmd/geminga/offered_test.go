package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/importer"
	"github.com/geminga-mq/geminga/test/offered"
)

// maxArguments is more than any command takes.
const maxArguments = 8

var variableName = regexp.MustCompile(`GEMINGA_[A-Z_]*[A-Z]`)

// The program geminga-node is the command "geminga node" under another name.
func TestOfferedCommands(t *testing.T) {
	lines := describe(newRoot())
	for meaning, status := range map[string]cli.Status{
		"failed": cli.Failed, "bad usage": cli.BadUsage, "unavailable": cli.Unavailable, "not found": cli.NotFound, "denied": cli.Denied,
		"import incomplete": importer.Incomplete,
	} {
		lines = append(lines, fmt.Sprintf("exit status %d: %s", status, meaning))
	}
	offered.Check(t, "commands", lines)
}

func describe(cmd *cobra.Command) (lines []string) {
	add := func(format string, args ...any) {
		lines = append(lines, cmd.CommandPath()+": "+fmt.Sprintf(format, args...))
	}
	for _, alias := range cmd.Aliases {
		add("alias %s", alias)
	}
	var required []string
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.NoOptDefVal != "" {
			add("flag --%s", f.Name)
		} else {
			add("flag --%s VALUE", f.Name)
		}
		if words := strings.Split(f.Value.Type(), "|"); len(words) > 1 {
			for _, word := range words {
				add("flag --%s may be %s", f.Name, word)
			}
		}
		if f.Shorthand != "" {
			add("flag --%s is also -%s", f.Name, f.Shorthand)
		}
		for _, values := range f.Annotations {
			for _, spelling := range values {
				if strings.HasPrefix(spelling, "-") {
					add("flag --%s is also %s", f.Name, spelling)
				}
			}
		}
		if cmd.HasSubCommands() && cmd.PersistentFlags().Lookup(f.Name) != nil {
			add("flag --%s holds for all commands below", f.Name)
		}
		for _, name := range variableName.FindAllString(f.Usage, -1) {
			add("variable %s", name)
		}
		if f.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			required = append(required, " --"+f.Name)
		}
	})
	// The required flags share a line, since one more of them breaks a script.
	for n := range maxArguments {
		if cmd.Runnable() && cmd.Args != nil && cmd.Args(cmd, slices.Repeat([]string{"x"}, n)) == nil {
			add("runs with%s%s", strings.Repeat(" ARG", n), strings.Join(required, ""))
		}
	}
	for _, child := range cmd.Commands() {
		lines = append(lines, describe(child)...)
	}
	return lines
}
