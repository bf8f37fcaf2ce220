package names_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
)

func TestParseNamespaceAccepts(t *testing.T) {
	longest := strings.Repeat("x", names.MaxSegment)
	for _, name := range []string{"public/default", "a-b_c/d=e:f.9", longest + "/" + longest} {
		ns, err := names.ParseNamespace(name)
		require.NoError(t, err)
		require.Equal(t, name, ns.String())
	}
}

func TestParseNamespaceNamesTheBadPart(t *testing.T) {
	for name, want := range map[string]string{
		"public":  "write it as tenant/namespace",
		"/ns":     `tenant ""`,
		"../ns":   `tenant ".."`,
		"a b/ns":  `tenant "a b"`,
		"t/":      `namespace ""`,
		"t/.":     `namespace "."`,
		"t/é":     `namespace "é"`,
		"t/ns\n":  `namespace "ns\n"`,
		"t/us/ns": `namespace "us/ns"`,

		"t/" + strings.Repeat("x", names.MaxSegment+1): "use 1 to 255",
	} {
		_, err := names.ParseNamespace(name)
		require.ErrorIs(t, err, fault.InvalidName, name)
		require.ErrorContains(t, err, want)
	}
}
