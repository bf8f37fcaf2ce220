package offered

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOfferedGoAPI(t *testing.T) {
	paths := []string{module, module + "/actors", module + "/actors/actortest", module + "/balancer"}
	sourceFiles(t) // The test cache notices only the files that this process looks at.

	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-export", "-f", "{{.Export}}"}, paths...)...)
	list.Stderr = t.Output()
	out, err := list.Output()
	require.NoError(t, err)
	compiled, files, imported := strings.Split(string(out), "\n"), token.NewFileSet(), map[string]string{}
	for i, path := range paths {
		imported[path] = compiled[i]
	}
	from := importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(imported[path]) })

	var packages []*types.Package
	for _, path := range paths {
		p, err := from.Import(path)
		require.NoError(t, err)
		packages = append(packages, p)
	}
	Check(t, "go", describe(packages...))
}

func TestWhatBreaksAProgramLosesALine(t *testing.T) {
	const (
		options = "type o struct{ n int }; type Option func(*o)"
		leak    = "type inner struct{ N int }; func (inner) M() {}; type T struct{ F inner }"
		sealed  = "type I interface{ m() }; type T[S any] struct{}; func (*T[S]) m() {}"
	)
	for _, c := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F(a int)", "func G(a int)", true},
		{"func F(a int)", "func F(a int64)", true},
		{"func F(a int)", "func F(a int, more ...int)", true},
		{"func F(a int)", "func F(a int) error", true},
		{"func F[T any](T) {}", "func F[T comparable](T) {}", true},
		{"const C = 1", "const C = 2", true},
		{"type I interface{ A() }", "type I interface{ A(); B() }", true},
		{"type I interface{ A() }", "type I interface{ A(); b() }", true},
		{"type T struct{ A int }", "type T struct{ A int; B []int }", true},
		{"type T int; func (T) M() {}", "type T int; func (*T) M() {}", true},
		{leak, strings.Replace(leak, "N int", "N bool", 1), true},
		{leak, strings.Replace(leak, "M()", "m()", 1), true},
		{sealed, strings.Replace(sealed, ") m()", ") n()", 1), true},

		{"func F(a int, f func(b byte))", "func F(c int, f func(d uint8))", false},
		{"func F[T any](T) {}", "func F[U interface{}](U) {}", false},
		{"type T struct{ A int }", "type T struct{ A, B int }; func (T) M() {}", false},
		{leak, strings.ReplaceAll(leak, "inner", "other"), false},
		{options, strings.Replace(options, "n int", "N []int", 1), false},
	} {
		gone := without(describeSource(t, c.before), describeSource(t, c.after))
		require.Equal(t, c.breaks, len(gone) > 0, "from %q to %q, these go: %q", c.before, c.after, gone)
	}
}

func describeSource(t *testing.T, declarations string) []string {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", "package p; "+declarations, 0)
	require.NoError(t, err)
	p, err := (&types.Config{IgnoreFuncBodies: true}).Check(module+"/p", files, []*ast.File{file}, nil)
	require.NoError(t, err)
	return describe(p)
}
