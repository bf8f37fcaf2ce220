package admincmd

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
)

// A call is a verb as it was typed.
type call struct {
	verb verb
	cmd  *cobra.Command
	ctx  context.Context
	api  *rest.Client
	out  io.Writer
	args []string
	// path is the route of what the first argument names.
	path string
}

func (v verb) newCall(cmd *cobra.Command, args []string) (*call, error) {
	c := &call{verb: v, cmd: cmd, ctx: cmd.Context(), api: rest.For(cmd), out: cmd.OutOrStdout(), args: args}
	if len(args) > 0 && len(v.args) > 0 && v.args[0].path != nil {
		var err error
		if c.path, err = v.args[0].path(args[0]); err != nil {
			return nil, cli.WithStatus(cli.BadUsage, err)
		}
	}
	return c, nil
}

// value returns a flag's, or nil if it is not given and has no default.
func (c *call) value(name string) any { return c.cmd.Flag(name).Value.(*value).parsed }

// get returns a flag's value, or else zero. Numbers, sizes and times are int64.
func get[T any](c *call, name string) T {
	v, _ := c.value(name).(T)
	return v
}

func (c *call) given(name string) bool { return c.cmd.Flag(name).Changed }

// exactlyOne returns which of some flags is given.
func (c *call) exactlyOne(flags ...string) (string, error) {
	given := slices.DeleteFunc(slices.Clone(flags), func(name string) bool { return !c.given(name) })
	if len(given) != 1 {
		return "", cli.Usage("give exactly one of --%s", strings.Join(flags, ", --"))
	}
	return given[0], nil
}

// perform is all that a verb without run does.
func (c *call) perform() error {
	answer, err := c.do(c.verb.route, c.body())
	if err != nil {
		return err
	}
	return c.show(answer)
}

func (c *call) show(answer rest.Answer) error {
	if c.verb.print != nil {
		return c.verb.print(c, answer)
	}
	return printJSON(c, answer)
}

// body gathers the flags that name a field. It is nil if the verb has none.
func (c *call) body() any {
	if !slices.ContainsFunc(c.verb.flags, func(f flag) bool { return f.field != "" }) {
		return nil
	}
	fields := map[string]any{}
	for _, f := range c.verb.flags {
		switch v := c.value(f.name()); {
		case f.field == ".":
			return v
		case f.field != "" && v != nil:
			fields[f.field] = v
		}
	}
	return fields
}

// send is do for a route whose answer says nothing.
func (c *call) send(route string, body any) error {
	_, err := c.do(route, body)
	return err
}

// read decodes a route's answer.
func (c *call) read(route string, answer any) error {
	method, path, err := c.resolve(route)
	if err != nil {
		return err
	}
	return c.api.Call(c.ctx, method, path, nil, answer)
}

// do calls a route, written as a verb's is, with the flags that name a query parameter.
func (c *call) do(route string, body any) (rest.Answer, error) {
	method, path, err := c.resolve(route)
	if err != nil {
		return rest.Answer{}, err
	}
	defer c.reassure()()
	return c.api.Do(c.ctx, method, path, body)
}

var placeholder = regexp.MustCompile(`/\{[^}]+\}`)

func (c *call) resolve(route string) (method, path string, err error) {
	method, path, _ = strings.Cut(route, " ")
	path, fixed, _ := strings.Cut(path, "?")
	alone := strings.HasPrefix(path, "/admin/") || strings.HasPrefix(path, "/lookup/") || strings.HasPrefix(path, "/api/")
	path = placeholder.ReplaceAllStringFunc(path, func(match string) string {
		name := strings.Trim(match, "/{}")
		word := c.word(name)
		if word == "" {
			err = cli.Usage("%s is empty; want a name", name)
		}
		return rest.Path("", word)
	})
	if !alone {
		path = c.path + path
	}
	query, _ := url.ParseQuery(fixed) // Routes are this package's own.
	for _, f := range c.verb.flags {
		if v := c.value(f.name()); f.query != "" && v != nil {
			query.Set(f.query, fmt.Sprint(v))
		}
	}
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	return method, path, err
}

// word returns the argument or the flag that a route names.
func (c *call) word(name string) string {
	if i := slices.IndexFunc(c.verb.args, func(a argument) bool { return strings.ToLower(a.name) == name }); i >= 0 {
		return c.args[i]
	}
	return fmt.Sprint(c.value(name))
}
