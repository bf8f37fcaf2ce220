package e2e

import (
	"bytes"
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

const outsideProgram = `package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/geminga-mq/geminga/actors"
)

func main() {
	ctx, stop := context.WithCancel(context.Background())
	sys, err := actors.Connect(ctx, os.Args[1], actors.WithAdminURL(os.Args[2]))
	if err != nil {
		log.Fatal(err)
	}
	defer sys.Close()
	if err := actors.NewProducer[int](sys, "in").Send(ctx, "k", 21); err != nil {
		log.Fatal(err)
	}
	doubler := actors.Keyed[int]("doubler", actors.On("in", func(_ context.Context, t *actors.Turn[int], m actors.Message[int]) error {
		return t.Emit("out", m.Key, 2*m.Value)
	}))
	printer := actors.Consumer("printer", actors.Handle("out", func(_ context.Context, m actors.Message[int]) error {
		fmt.Print(m.Value)
		stop()
		return nil
	}))
	if err := sys.Run(ctx, doubler, printer); err != nil {
		log.Fatal(err)
	}
}
`

// It is not parallel: until a child runs its program it holds every listener of this
// process, whose port a node that restarts could then not take again.
func TestAProgramOfActorsLinksNothingOfTheNode(t *testing.T) {
	const module = "github.com/geminga-mq/geminga"
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		return data
	}
	// With this module's requirements, the build needs no network.
	mod := bytes.Replace(read("go.mod"), []byte(module), []byte("example.com/outside"), 1)
	mod = fmt.Appendf(mod, "\nrequire %s v0.0.0\n\nreplace %[1]s => %q\n", module, root)
	dir := t.TempDir()
	for name, data := range map[string][]byte{"go.mod": mod, "go.sum": read("go.sum"), "main.go": []byte(outsideProgram)} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", "outside", ".")
	build.Dir, build.Env = dir, append(os.Environ(), "GOWORK=off")
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)

	binary := filepath.Join(dir, "outside")
	info, err := buildinfo.ReadFile(binary)
	require.NoError(t, err)
	var linked []string
	for _, dep := range info.Deps {
		require.NotRegexp(t, "cockroachdb/pebble|nats-io", dep.Path)
		linked = append(linked, dep.Path)
	}
	require.Contains(t, linked, module)

	node := rig.Start(t)
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	program := exec.CommandContext(ctx, binary, node.URL, node.AdminURL)
	program.Stderr = t.Output()
	output, err = program.Output()
	require.NoError(t, err)
	require.Equal(t, "42", string(output))
}
