package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func TestNoticesHoldTheTermsOfWhatIsLinkedAndNoOthers(t *testing.T) {
	tree, root := fstest.MapFS{}, t.TempDir()
	for path, text := range map[string]string{
		"own/LICENSE":              "unwanted",
		"own/web/static/x/LICENSE": "script's terms",
		"a/LICENSE.txt":            "common terms",
		"a/NOTICE":                 "a's notice",
		"a/license.go":             "unwanted",
		"a/used/COPYING":           "borrowed terms",
		"a/used/deep/code.go":      "unwanted",
		"a/unused/LICENSE":         "unwanted",
		"b/Licence":                "common terms\n",
		"bare/NOTICE":              "no licence",
	} {
		tree[path] = &fstest.MapFile{Data: []byte(text)}
	}
	require.NoError(t, os.CopyFS(root, tree))
	linked := func(dir string, embedded ...string) goPackage {
		module, _, _ := strings.Cut(dir, "/")
		return goPackage{filepath.Join(root, dir), embedded, &goModule{module, "v1", filepath.Join(root, module), module == "own"}}
	}

	text, err := notices([]goPackage{{Dir: "fmt"}, linked("b"), linked("own/web", "static/x/x.js"), linked("a/used/deep")})
	require.NoError(t, err)
	require.Equal(t, []string{
		"a@v1/LICENSE.txt", "b@v1/Licence", "common terms",
		"a@v1/NOTICE", "a's notice",
		"a@v1/used/COPYING", "borrowed terms",
		"own@v1/web/static/x/LICENSE", "script's terms",
	}, strings.FieldsFunc(strings.TrimPrefix(string(text), preface), func(r rune) bool { return r == '\n' || r == '=' }))

	_, err = notices([]goPackage{linked("bare")})
	require.ErrorContains(t, err, "bare has no licence file")
}

func TestBadArgumentsAreRefusedBeforeAnythingIsRemoved(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS(outputDir, fstest.MapFS{checksumFile: {}}))
	require.ErrorContains(t, run("v1_2", nil), `VERSION is "v1_2"`)
	require.ErrorContains(t, run("", []string{"linux/amd64", "windows/amd64"}), `PLATFORMS has "windows/amd64"`)
	require.FileExists(t, filepath.Join(outputDir, checksumFile))
}
