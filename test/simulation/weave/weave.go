// Package weave builds a test from this module's source as it is, except that
// goroutines, channels, locks, timers, maps and random numbers go through package
// lockstep. The product therefore needs no scheduler of its own to be simulated.
//
// The changed files exist only in the go command's overlay, and keep their lines.
package weave

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	module   = "github.com/geminga-mq/geminga"
	lockstep = module + "/test/simulation/lockstep"
)

// Test builds the woven test of the package in the working directory, in dir, and
// returns its path. The package's test files stay as they are. So does what runs on
// goroutines that no seed drives: wrappers of Pebble's disk, and the files named by free.
func Test(dir string, free ...string) (string, error) {
	packages, err := list()
	if err != nil {
		return "", err
	}
	files, err := weaveAll(packages, free)
	if err != nil {
		return "", err
	}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for path, source := range files {
		overlay.Replace[path] = filepath.Join(dir, fmt.Sprintf("%d.go", len(overlay.Replace)))
		if err := os.WriteFile(overlay.Replace[path], source, 0o600); err != nil {
			return "", err
		}
	}
	overlayPath, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "woven.test")
	encoded, err := json.Marshal(overlay)
	if err == nil {
		err = os.WriteFile(overlayPath, encoded, 0o600)
	}
	if err == nil {
		_, err = goCommand("test", "-c", "-vet=off", "-ldflags=-w -X "+lockstep+".woven=yes", "-overlay", overlayPath, "-o", binary)
	}
	return binary, err
}

func goCommand(args ...string) ([]byte, error) {
	var complaints bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s", args[0], err, &complaints)
	}
	return out, nil
}

// A listed package is as `go list` describes it.
type listed struct {
	ImportPath, Dir, Export string
	GoFiles                 []string
	Module                  struct{ Path, Dir string }
}

func list() (map[string]listed, error) {
	out, err := goCommand("list", "-deps", "-export", "-json=ImportPath,Dir,Export,GoFiles,Module")
	packages := map[string]listed{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); err == nil && decoder.More(); {
		var p listed
		err = decoder.Decode(&p)
		packages[p.ImportPath] = p
	}
	return packages, err
}

// weaveAll returns the new source of each file that has changed, by its path.
func weaveAll(packages map[string]listed, free []string) (map[string][]byte, error) {
	fset, woven := token.NewFileSet(), map[string][]byte{}
	checker := types.Config{Importer: importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(packages[path].Export)
	})}
	for _, p := range packages {
		if p.Module.Path != module || p.ImportPath == lockstep {
			continue
		}
		var files []*ast.File
		for _, name := range p.GoFiles {
			file, err := parser.ParseFile(fset, filepath.Join(p.Dir, name), nil, parser.ParseComments|parser.SkipObjectResolution)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
		info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}}
		if _, err := checker.Check(p.ImportPath, fset, files, info); err != nil {
			return nil, err
		}
		for _, file := range files {
			lines := fset.File(file.Pos())
			if ast.IsGenerated(file) || wrapsDisk(file, info) ||
				slices.ContainsFunc(free, func(name string) bool { return filepath.Join(p.Module.Dir, name) == lines.Name() }) {
				continue
			}
			source, err := os.ReadFile(lines.Name())
			if err != nil {
				return nil, err
			}
			if changed := rewrite(file, info, &text{lines: lines, source: source}); changed != nil {
				woven[lines.Name()] = changed
			}
		}
	}
	return woven, nil
}

// wrapsDisk reports whether a struct of the file embeds a file system or a file.
func wrapsDisk(file *ast.File, info *types.Info) bool {
	for n := range ast.Preorder(file) {
		if s, ok := n.(*ast.StructType); ok && slices.ContainsFunc(s.Fields.List, func(f *ast.Field) bool {
			return f.Names == nil && strings.HasPrefix(info.TypeOf(f.Type).String(), pebble+"/vfs.")
		}) {
			return true
		}
	}
	return false
}
