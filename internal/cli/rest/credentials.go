package rest

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/reload"
)

// Credentials are how a command proves its role, and whom it trusts.
type Credentials struct {
	Token string
	// Login is user:password.
	Login string
	// CA, Cert and Key are the paths of PEM files.
	CA, Cert, Key string
	TLS           *tls.Config
}

// AddCredentialFlags adds the flags for one peer. A command that has two gives the
// second a prefix such as "from-", which the names of its variables have too.
// Secrets have no flags, since every user of a machine can list its command lines.
func AddCredentialFlags(flags *pflag.FlagSet, prefix string) {
	for _, f := range []struct{ name, usage string }{
		{"token-file", "prove a role with the token in `FILE`, in place of " + variable(prefix+"token") + " or " + variable(prefix+"login") + " (user:password)"},
		{"ca", "trust the authorities in `FILE`, in place of the system's"},
		{"client-cert", "prove a role with the certificate in `FILE`"},
		{"client-key", "the `FILE` with that certificate's key"},
	} {
		flags.String(prefix+f.name, os.Getenv(variable(prefix+f.name)), f.usage+"; also "+variable(prefix+f.name))
	}
}

func variable(flag string) string {
	return "GEMINGA_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// CredentialsOf reads those that a command's flags and the environment name.
func CredentialsOf(cmd *cobra.Command) (Credentials, error) { return CredentialsUnder(cmd, "") }

// CredentialsUnder is CredentialsOf for the flags and variables that have a prefix.
func CredentialsUnder(cmd *cobra.Command, prefix string) (Credentials, error) {
	flag := func(name string) string { return cmd.Flag(prefix + name).Value.String() }
	c := Credentials{
		Token: strings.TrimSpace(os.Getenv(variable(prefix + "token"))), Login: os.Getenv(variable(prefix + "login")),
		CA: flag("ca"), Cert: flag("client-cert"), Key: flag("client-key"), TLS: &tls.Config{},
	}
	if path := flag("token-file"); path != "" {
		token, err := reload.File(path)
		if err != nil {
			return c, cli.Usage("read --%stoken-file: %v", prefix, err)
		}
		c.Token = strings.TrimSpace(string(token))
	}
	if c.Login != "" && !strings.Contains(c.Login, ":") {
		return c, cli.Usage("%s is set: want user:password", variable(prefix+"login"))
	}
	if c.CA != "" {
		authorities, err := os.ReadFile(c.CA)
		if err != nil {
			return c, cli.Usage("read --%sca: %v", prefix, err)
		}
		if c.TLS.RootCAs = x509.NewCertPool(); !c.TLS.RootCAs.AppendCertsFromPEM(authorities) {
			return c, cli.Usage("--%sca is %q: want certificates in PEM", prefix, c.CA)
		}
	}
	if c.Cert != "" || c.Key != "" {
		pair, err := loadPair(c.Cert, c.Key)
		if err != nil {
			return c, cli.Usage("want a certificate in --%[1]sclient-cert and its key in --%[1]sclient-key, as PEM files: %[2]v", prefix, err)
		}
		c.TLS.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}

func loadPair(certFile, keyFile string) (tls.Certificate, error) {
	chain, err := os.ReadFile(certFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := reload.File(keyFile)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("read the key: %w", err)
	}
	return tls.X509KeyPair(chain, key)
}

func (c Credentials) none() bool { return c.Token == "" && c.Login == "" && c.Cert == "" }

func (c Credentials) sign(req *http.Request) {
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	} else if user, password, ok := strings.Cut(c.Login, ":"); ok {
		req.SetBasicAuth(user, password)
	}
}
