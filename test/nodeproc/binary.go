package nodeproc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// BinaryVariable is the environment variable that names a node binary to use
// in place of a fresh build. It avoids the prefix GEMINGA_, which belongs to
// the node's settings.
const BinaryVariable = "NODEPROC_BINARY"

// Binary returns the absolute path of the node binary: the one that
// [BinaryVariable] names, or else one built from the enclosing module, once
// per process.
func Binary() (string, error) {
	if path := os.Getenv(BinaryVariable); path != "" {
		return filepath.Abs(path)
	}
	return buildOnce()
}

// Command returns a run of the geminga command line, which is built once per process.
func Command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	binary, err := buildCommandOnce()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.SysProcAttr = environment(), dieWithParent()
	return cmd, nil
}

var (
	buildOnce        = sync.OnceValues(func() (string, error) { return build("geminga-node", "./cmd/node") })
	buildCommandOnce = sync.OnceValues(func() (string, error) { return build("geminga", "./cmd/geminga") })
)

// Module returns the directory of the enclosing module.
func Module() (string, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/geminga-mq/geminga").Output()
	if err != nil {
		return "", fmt.Errorf("find the node's source: %w; run inside the repository or set %s", err, BinaryVariable)
	}
	return strings.TrimSpace(string(root)), nil
}

// BuildVariant builds a node with further flags of go build, under a name of its own.
func BuildVariant(name string, flags ...string) (string, error) {
	return build("geminga-node-"+name, "./cmd/node", flags...)
}

// build leaves the binary in the module's .cache directory, so that callers
// need no TestMain to remove it.
func build(name, source string, flags ...string) (string, error) {
	module, err := Module()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(module, ".cache", "nodeproc")
	binary := filepath.Join(dir, name)

	// Test packages run side by side, so one may start the binary while
	// another builds it. A rename never shows half a file.
	draft := fmt.Sprintf("%s.%d", binary, os.Getpid())
	cmd := exec.Command("go", slices.Concat([]string{"build", "-trimpath", "-o", draft}, flags, []string{source})...)
	cmd.Dir = module
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", name, err, out)
	}
	return binary, os.Rename(draft, binary)
}
