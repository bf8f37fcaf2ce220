package admincmd

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A flag is an option of a verb.
type flag struct {
	// names has the flag's name, and then its other spellings with their dashes, as
	// in "messageTTL -ttl".
	names, usage string
	kind         kind
	// value is the default, as it would be typed.
	value    string
	required bool
	// query and field name the parameter, or the member of the JSON body, that takes
	// the value if there is one. The field "." is the whole body.
	query, field string
	// choices returns what the shell may complete the value to.
	choices func(c *call, typed string) []string
}

// spellings is the annotation that holds those of a flag that pflag cannot parse.
const spellings = "spellings"

func (f flag) name() string { return strings.Fields(f.names)[0] }

func (f flag) addTo(cmd *cobra.Command, v verb) {
	var letter string
	others := strings.Fields(f.names)[1:]
	if i := slices.IndexFunc(others, func(s string) bool { return len(s) == len("-x") }); i >= 0 {
		letter = others[i][1:]
		others = slices.Delete(others, i, i+1)
	}
	usage := f.usage
	if f.required {
		usage += " (required)"
	}
	if len(others) > 0 {
		usage += "; also " + strings.Join(others, ", ")
	}
	added := cmd.Flags().VarPF(newValue(f), f.name(), letter, usage)
	added.Annotations = map[string][]string{spellings: others}
	if f.kind.name == toggle.name {
		added.NoOptDefVal = "true"
	}
	if f.required {
		added.Annotations[cobra.BashCompOneRequiredFlag] = []string{"true"}
	}
	choices := f.choices
	if f.kind.words != nil {
		choices = func(*call, string) []string { return slices.Clone(f.kind.words) }
	}
	_ = cmd.RegisterFlagCompletionFunc(f.name(), v.completer(choices)) // The flag exists, and has no other.
}

// Respell returns a command line with each flag under its own name. Some of
// pulsar-admin's are one dash and several letters, which pflag takes for several flags.
func Respell(root *cobra.Command, args []string) []string {
	cmd, _, err := root.Find(args)
	if err != nil {
		return args
	}
	known := map[string]*pflag.Flag{}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		for _, spelling := range append([]string{"--" + f.Name, "-" + f.Shorthand}, f.Annotations[spellings]...) {
			known[spelling] = f
		}
	})
	args, refused := slices.Clone(args), refusals(cmd)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		spelling, _, joined := strings.Cut(args[i], "=")
		if f := known[spelling]; f != nil && spelling != "-" {
			args[i] = "--" + f.Name + args[i][len(spelling):]
			if !joined && f.NoOptDefVal == "" {
				i++ // What follows is its value, whatever it looks like.
			}
		} else if r, ok := refused[spelling]; ok {
			args[i] = r.name
		}
	}
	return args
}
