package offered

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var metricName = regexp.MustCompile(`^"((?:geminga|pulsar)(?:_[a-z0-9]+)+)"$`)

// The names are read off the source, since no one process has all metrics: some
// are a cluster's, some a worker's, and some appear only with a failure.
func TestOfferedMetrics(t *testing.T) {
	var names []string
	for _, path := range sourceFiles(t) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		if !slices.ContainsFunc(file.Imports, func(i *ast.ImportSpec) bool {
			return strings.Contains(i.Path.Value, "/prometheus") || strings.HasSuffix(i.Path.Value, `/meter"`)
		}) {
			continue
		}
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok {
				if m := metricName.FindStringSubmatch(literal.Value); m != nil {
					names = append(names, m[1])
				}
			}
		}
	}
	Check(t, "metrics", names)
}

// sourceFiles returns the product's Go files.
func sourceFiles(t *testing.T) (paths []string) {
	root := moduleRoot(t)
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == root:
		case entry.IsDir() && (entry.Name()[0] == '.' || slices.Contains([]string{"test", "testdata", "bench", "examples", "data", "dist"}, entry.Name())):
			return filepath.SkipDir
		case strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}
