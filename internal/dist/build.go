package main

import (
	"bytes"
	"cmp"
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/version"
)

const (
	mainPackage   = "./cmd/geminga"
	stampVariable = "github.com/geminga-mq/geminga/internal/version.stamp"
)

type platform struct{ os, arch string }

var supported = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

// parsePlatforms returns all that are supported if none is named.
func parsePlatforms(names []string) (platforms []platform, err error) {
	for _, name := range names {
		if !slices.Contains(supported, name) {
			return nil, fmt.Errorf("PLATFORMS has %q: want any of %s", name, strings.Join(supported, " "))
		}
	}
	for _, name := range supported {
		if len(names) == 0 || slices.Contains(names, name) {
			system, arch, _ := strings.Cut(name, "/")
			platforms = append(platforms, platform{system, arch})
		}
	}
	return platforms, nil
}

// goCommand runs the go command for p, and returns what it printed.
func (p platform) goCommand(args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	// The builder's own settings must not raise the processor that a release needs, or swap its modules.
	cmd.Env = append(os.Environ(), "GOOS="+p.os, "GOARCH="+p.arch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOWORK=off")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w", args[0], err)
	}
	return out, nil
}

type binary struct {
	content []byte
	// version is what the binary reports.
	version string
	date    time.Time
}

func (p platform) build(stamp string) (b binary, err error) {
	dir, err := os.MkdirTemp("", "geminga-dist")
	if err != nil {
		return binary{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "geminga")
	if _, err := p.goCommand("build", "-trimpath", "-ldflags", "-s -w -X "+stampVariable+"="+stamp, "-o", path, mainPackage); err != nil {
		return binary{}, err
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return binary{}, err
	}
	content, err := os.ReadFile(path)
	return binary{content, cmp.Or(stamp, version.Of(info)), commitDate(info)}, err
}

// commitDate is a fixed day if there was no commit. GNU tar would warn of 1970.
func commitDate(info *debug.BuildInfo) time.Time {
	for _, setting := range info.Settings {
		if date, err := time.Parse(time.RFC3339, setting.Value); setting.Key == "vcs.time" && err == nil {
			return date
		}
	}
	return time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
}

// A goPackage is a part of what `go list` prints.
type goPackage struct {
	Dir        string
	EmbedFiles []string
	Module     *goModule // nil in the standard library
}

type goModule struct {
	Path, Version, Dir string
	Main               bool
}

// packages returns those that are linked into p's binary.
func (p platform) packages() (linked []goPackage, err error) {
	out, err := p.goCommand("list", "-deps", "-json=Dir,EmbedFiles,Module", mainPackage)
	if err != nil {
		return nil, err
	}
	for list := json.NewDecoder(bytes.NewReader(out)); list.More(); {
		var pkg goPackage
		if err := list.Decode(&pkg); err != nil {
			return nil, fmt.Errorf("read the output of go list: %w", err)
		}
		linked = append(linked, pkg)
	}
	return linked, nil
}
