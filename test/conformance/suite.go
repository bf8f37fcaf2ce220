package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const clientModule = "github.com/apache/pulsar-client-go"

// A suite is a writable copy of the client's module. Its tests create files
// beside their source, which the module cache does not allow.
type suite struct{ dir string }

// buildSuite copies the client's module to dir and compiles the packages that
// hold tests.
func buildSuite(ctx context.Context, dir string, tests []test) (suite, error) {
	// A module that is not downloaded is listed with no directory.
	if _, err := goCommand(ctx, ".", "mod", "download", clientModule); err != nil {
		return suite{}, err
	}
	source, err := goCommand(ctx, ".", "list", "-m", "-f", "{{.Dir}}", clientModule)
	if err != nil {
		return suite{}, err
	}
	if err := os.CopyFS(dir, os.DirFS(source)); err != nil {
		return suite{}, fmt.Errorf("copy %s: %w", clientModule, err)
	}

	s := suite{dir}
	compiled := map[string]bool{}
	for _, t := range tests {
		if compiled[t.pkg] {
			continue
		}
		compiled[t.pkg] = true
		// With -trimpath the build cache serves every copy, wherever it lies.
		if _, err := goCommand(ctx, dir, "test", "-c", "-trimpath", "-vet=off", "-o", s.binary(t), "./"+t.pkg); err != nil {
			return suite{}, err
		}
	}
	return s, nil
}

// binary returns the path of the program that holds t, in t's own package.
func (s suite) binary(t test) string {
	return filepath.Join(s.dir, filepath.FromSlash(t.pkg), "conformance.test")
}

func goCommand(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOWORK=off", "CGO_ENABLED=0")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
