//go:build process

package release

import (
	"bytes"
	"context"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

const (
	module = "github.com/geminga-mq/geminga"
	// maxModuleZip is in bytes. Whoever imports actors downloads all of it.
	maxModuleZip = 8 << 20
	// commandTime allows for a build with a cold cache.
	commandTime = 8 * time.Minute
)

// A user has a git URL that holds the working tree as one commit with no tag, and a
// Go that takes the module from there.
type user struct {
	url, moduleCache string
	env              []string
	// version is what Go calls that commit.
	version string
}

func newUser(t *testing.T) *user {
	home := t.TempDir()
	repository, gitConfig := filepath.Join(home, "geminga.git"), filepath.Join(home, "gitconfig")
	u := &user{url: "file://" + repository, moduleCache: filepath.Join(home, "modules")}
	require.NoError(t, os.WriteFile(gitConfig, fmt.Appendf(nil,
		"[url %q]\ninsteadOf = https://%s\n[user]\nname = Test\nemail = test@example.com\n", u.url, module), 0o600))
	// With a fixed date the same tree is the same version, which the build cache knows.
	const date = "2026-01-02T03:04:05Z"
	u.env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GEMINGA_") || strings.HasPrefix(variable, "GIT_") || strings.HasPrefix(variable, "MAKE")
	}), "GIT_CONFIG_GLOBAL="+gitConfig, "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date,
		"CGO_ENABLED=0", "GOFLAGS=-trimpath", "GOWORK=off")

	u.run(t, home, "git", "init", "--bare", "--initial-branch=main", repository)
	u.run(t, root, "git", "--git-dir", repository, "--work-tree", ".", "add", "--all")
	u.run(t, root, "git", "--git-dir", repository, "--work-tree", ".", "commit", "--message", "Snapshot")
	u.version = "v0.0.0-20260102030405-" + u.run(t, repository, "git", "rev-parse", "main")[:12]
	return u
}

// apart returns u with a module cache of its own, which keeps the made-up version out of
// the real one. Other modules come from the real one, so nothing is asked of the network.
func (u user) apart(t *testing.T) *user {
	u.run(t, root, "go", "mod", "download")
	downloads := filepath.Join(u.run(t, root, "go", "env", "GOMODCACHE"), "cache", "download")
	u.env = slices.Concat(u.env, []string{
		"GOMODCACHE=" + u.moduleCache, "GOFLAGS=-trimpath -modcacherw", "GOPROXY=file://" + downloads,
		"GOPRIVATE=" + module, "GONOPROXY=" + module, "GOSUMDB=off",
		// A toolchain that go.mod had to fetch could not be checked again.
		"PATH=" + filepath.Join(u.run(t, root, "go", "env", "GOROOT"), "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
	})
	return &u
}

// run returns what a command prints, without the space around it.
func (u user) run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), commandTime)
	defer cancel()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = dir, u.env, &complaints, time.Second
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", args, out, &complaints)
	return strings.TrimSpace(string(out))
}

// mainJob starts a node, sends and acks, kills it, and finds the rest after a restart.
func (u user) mainJob(t *testing.T, binary, version string) {
	dir := t.TempDir()
	require.Equal(t, "geminga "+version, u.run(t, dir, binary, "--version"))

	starter := filepath.Join(dir, "start")
	require.NoError(t, os.WriteFile(starter, fmt.Appendf(nil, "#!/bin/sh\ncd %q && exec %q node \"$@\"\n", dir, binary), 0o700))
	node, err := nodeproc.Start(t.Context(), starter, dir, nil)
	require.NoError(t, err)
	defer func() { require.NoError(t, node.Stop(), node.Log()) }()
	u.env = slices.Concat(u.env, []string{"GEMINGA_URL=" + node.URL(), "GEMINGA_ADMIN_URL=" + node.AdminURL()})

	u.run(t, dir, "sh", "-c", `printf 'a\nb\nc\n' | "$0" produce orders`, binary)
	require.Equal(t, "a", u.run(t, dir, binary, "consume", "orders", "-s", "billing", "--from", "earliest", "-n", "1"))
	require.NoError(t, node.Kill())
	require.NoError(t, node.Restart(t.Context()))
	require.Equal(t, "b\nc", u.run(t, dir, binary, "consume", "orders", "-s", "billing", "-n", "2"))
	require.Equal(t, version, u.run(t, dir, binary, "admin", "brokers", "version"))
}

// dist runs `make dist` for this machine, checks what that leaves, and returns the unpacked archive.
func (u user) dist(t *testing.T, source, version string, args ...string) (dir string) {
	u.run(t, source, append([]string{"make", "dist", "PLATFORMS=" + runtime.GOOS + "/" + runtime.GOARCH}, args...)...)
	name, dist := fmt.Sprintf("geminga_%s_%s_%s.tar.gz", version, runtime.GOOS, runtime.GOARCH), filepath.Join(source, "dist")
	require.Equal(t, []string{"checksums.txt", name}, list(t, dist))
	require.Equal(t, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, dist, name))), name), read(t, dist, "checksums.txt"))

	dir = t.TempDir()
	u.run(t, dir, "tar", "-xzf", filepath.Join(dist, name))
	require.Equal(t, []string{"LICENSE", "README.md", "THIRD_PARTY_NOTICES", "docs", "geminga", "geminga.example.yaml", "geminga.service"}, list(t, dir))
	require.Equal(t, list(t, filepath.Join(source, "docs")), list(t, filepath.Join(dir, "docs")))
	require.Equal(t, "geminga "+version, u.run(t, dir, "./geminga", "--version"))
	return dir
}

func list(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func TestTheArchive(t *testing.T) {
	u, source := newUser(t), t.TempDir()
	u.run(t, source, "git", "clone", "--depth=1", u.url, ".")

	t.Run("of a shallow clone runs the main job", func(t *testing.T) {
		dir := u.dist(t, source, u.version)
		binary := filepath.Join(dir, "geminga")
		u.mainJob(t, binary, u.version)
		u.run(t, dir, binary, "node", "--config", "geminga.example.yaml", "--check")
		for _, work := range []string{"/pebble/v2@", "/pulsar-client-go@", "/preact/LICENSE", "golang.org/x/net@"} {
			require.Contains(t, read(t, dir, "THIRD_PARTY_NOTICES"), work)
		}
		if runtime.GOOS == "linux" {
			program, err := elf.Open(binary)
			require.NoError(t, err)
			defer program.Close()
			require.Nil(t, program.Section(".interp"), "the binary is not static")
		}
	})
	t.Run("of a tree without git takes the version given", func(t *testing.T) {
		require.NoError(t, os.RemoveAll(filepath.Join(source, ".git")))
		u.dist(t, source, "v1.2.3-rc.1", "VERSION=v1.2.3-rc.1")
	})
}

func TestTheModule(t *testing.T) {
	u := newUser(t).apart(t)

	t.Run("installs a command that runs the main job", func(t *testing.T) {
		bin := t.TempDir()
		u.run(t, bin, "env", "GOBIN="+bin, "go", "install", module+"/cmd/geminga@latest")
		u.mainJob(t, filepath.Join(bin, "geminga"), u.version)
		require.Less(t, len(read(t, u.moduleCache, "cache/download", module, "@v", u.version+".zip")), maxModuleZip)
	})
	t.Run("lets another run actors and embed a node", func(t *testing.T) {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/embedder")))
		u.run(t, dir, "go", "mod", "init", "example.com/embedder")
		u.run(t, dir, "go", "get", ".")
		u.run(t, dir, "go", "build", "-ldflags=-w")
		require.Equal(t, "alice 5", u.run(t, dir, "./embedder", "data"))

		// The node shows that these are the names to look for.
		for _, heavy := range []string{"github.com/cockroachdb/pebble", "github.com/nats-io/nats-server"} {
			require.Contains(t, u.run(t, dir, "go", "list", "-deps", module), heavy)
			require.NotContains(t, u.run(t, dir, "go", "list", "-deps", module+"/actors"), heavy)
		}
	})
}
