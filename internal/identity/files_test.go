package identity

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/pki"
)

// FuzzKeyFiles reads any bytes as each kind of file that a node is given. None
// yields a weak key, or a password file that takes a guess.
func FuzzKeyFiles(f *testing.F) {
	ca := pki.Authority(f)
	set, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: ca.Leaf.PublicKey, KeyID: "a"}}})
	require.NoError(f, err)
	for _, seed := range [][]byte{
		ca.PEM, ca.KeyPEM, ca.Leaf.RawSubjectPublicKeyInfo, set, pki.NewSecret(), pki.Password(f, "ann", "right"),
		[]byte(`{"keys": [{"kty": "RSA", "n": "AQAB", "e": "AQAB"}]}`), []byte("# users\nbob:$apr1$salt$0123456789abcdefghijkl\n"),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		files := [][]byte{file}
		if keys, err := parsePublicKeys(files); err == nil {
			require.NotEmpty(t, keys)
			for _, k := range keys {
				require.True(t, strong(k.value))
			}
			_, err = parseSecrets(files)
			require.Error(t, err, "whoever knows a public key could sign with it as a secret")
		} else if _, err := parseSecrets(files); err == nil {
			require.GreaterOrEqual(t, len(file), MinSecret)
		}
		pool, err := parseAuthorities(files)
		require.Equal(t, err == nil, pool != nil)
		if p, err := parsePasswords(files); err == nil {
			// Only the hash in MD5 is tried: one in bcrypt may ask for hours of work.
			if _, known := p.hashes["bob"]; known && !bytes.Contains(file, []byte("$2")) {
				_, err := p.verify(t.Context(), "bob:guess")
				require.ErrorIs(t, err, errPassword)
			}
		}
	})
}
