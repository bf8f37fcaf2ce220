package admincmd

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/cli/rest"
)

// FuzzWords reads any text as each kind of flag and argument, and as the headers
// and the body of a peek's answer.
func FuzzWords(f *testing.F) {
	for _, seed := range []string{"1", "true", "a=b,c,d=e", "9999999999y", "1h30m", "3:4:-1:2", "a/b", "non-persistent://a/b/c?d", `{"a": "b"}`} {
		f.Add(seed, []byte("\x00\x00\x00\x02\x18\x01a"))
	}
	f.Fuzz(func(t *testing.T, word string, body []byte) {
		for _, k := range []kind{text, toggle, integer, words, pairs, age, instant, millis, messageID, oneOf("a", "b")} {
			v := &value{kind: k}
			if v.Set(word) != nil {
				require.False(t, v.given, k.name)
				continue
			}
			require.NoError(t, v.Set(word), "%s, repeated", k.name)
			sent, err := json.Marshal(v.parsed)
			require.NoError(t, err, k.name)
			require.False(t, k.name == age.name && sent[0] == '-', "an age of %s", sent)
		}
		for slashes, a := range map[int]argument{4: tenantArg, 5: namespaceArg, 6: topicArg, 2: memberOf("NAME", "/list")} {
			if path, err := a.path(word); err == nil {
				u, err := url.Parse(path)
				require.NoError(t, err)
				require.Equal(t, slashes, strings.Count(u.EscapedPath(), "/"), "%s leads to another route: %s", a.name, path)
				require.Empty(t, u.RawQuery+u.Fragment)
			}
		}
		header := http.Header{}
		header.Set("X-Pulsar-num-batch-message", word)
		header.Set("X-Pulsar-PROPERTY", word)
		require.LessOrEqual(t, len(unpack(rest.Answer{Header: header, Body: body})), 1+len(body))
	})
}
