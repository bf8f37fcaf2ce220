package geo

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"os"
	"regexp"
	"strings"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
)

// Pulsar's names for the two ways in which a cluster can prove itself to another.
const (
	tokenPlugin       = "org.apache.pulsar.client.impl.auth.AuthenticationToken"
	certificatePlugin = "org.apache.pulsar.client.impl.auth.AuthenticationTls"
)

const (
	// Hidden stands for credentials in what is shown of a cluster.
	Hidden = "********"
	// maxSetting is the longest address, path or credentials, in bytes.
	maxSetting = 16 << 10
)

// tokenForm keeps a path from having any other file of the node's sent out.
var tokenForm = regexp.MustCompile(`^[\w-]+\.[\w-]+\.[\w-]+$`)

// A route is a catalog.Remote, parsed.
type route struct {
	hosts                    []string
	secure                   bool
	trustFile                string
	token, tokenFile         string
	certificateFile, keyFile string
}

// Check refuses a cluster that no node could connect to. Its files are read only then.
// With tlsRequired it also refuses to send credentials in the clear.
func Check(r catalog.Remote, tlsRequired bool) error {
	for _, text := range []string{r.HTTPURL, r.HTTPSURL, r.URL, r.TLSURL, r.TrustFile, r.AuthPlugin, r.AuthParameters} {
		if len(text) > maxSetting {
			return fault.New(fault.Invalid, "a setting of the cluster has %d bytes; send at most %d", len(text), maxSetting)
		}
	}
	if strings.Contains(r.HTTPURL+r.HTTPSURL+r.URL+r.TLSURL, "@") {
		return fault.New(fault.Invalid, "an address is shown to every role, and must hold no credentials; use authenticationParameters")
	}
	if r.HTTPURL != "" && !strings.HasPrefix(r.HTTPURL, "http://") && !strings.HasPrefix(r.HTTPURL, "https://") || r.HTTPSURL != "" && !strings.HasPrefix(r.HTTPSURL, "https://") {
		return fault.New(fault.Invalid, "serviceUrl (--url) must begin with http:// or https://, and serviceUrlTls (--url-secure) with https://")
	}
	to, err := routeTo(r)
	if err == nil && tlsRequired && !to.secure && r.AuthPlugin != "" {
		return fault.New(fault.Invalid, "tls.required is set, and a token would go to a pulsar:// address in the clear; use --broker-url-secure and --tls-enable")
	}
	return err
}

// routeTo never quotes the credentials in an error.
func routeTo(r catalog.Remote) (to route, err error) {
	url, field := r.URL, "brokerServiceUrl (--broker-url)"
	if to.secure = r.TLS || r.URL == "" && r.TLSURL != ""; to.secure {
		url, field = r.TLSURL, "brokerServiceUrlTls (--broker-url-secure)"
	}
	if to.hosts, err = hostsOf(url, to.secure); err != nil {
		return to, fault.New(fault.Invalid, "%s: %v", field, err)
	}
	if to.trustFile = r.TrustFile; !to.secure && (to.trustFile != "" || r.AuthPlugin == certificatePlugin) {
		return to, fault.New(fault.Invalid, "certificates need TLS; set brokerClientTlsEnabled (--tls-enable)")
	}
	switch r.AuthPlugin {
	case "":
		if r.AuthParameters != "" {
			return to, fault.New(fault.Invalid, "authenticationParameters need an authenticationPlugin, such as %s", tokenPlugin)
		}
	case tokenPlugin:
		if path, isFile := strings.CutPrefix(r.AuthParameters, "file:"); isFile {
			to.tokenFile = "/" + strings.TrimLeft(path, "/")
		} else if to.token = strings.TrimPrefix(r.AuthParameters, "token:"); !tokenForm.MatchString(to.token) {
			return to, fault.New(fault.Invalid, "authenticationParameters: write token:TOKEN or file:///PATH")
		}
	case certificatePlugin:
		var found bool
		to.certificateFile, to.keyFile, found = strings.Cut(r.AuthParameters, ",tlsKeyFile:")
		path, named := strings.CutPrefix(to.certificateFile, "tlsCertFile:")
		if to.certificateFile = path; !found || !named {
			return to, fault.New(fault.Invalid, "authenticationParameters: write tlsCertFile:PATH,tlsKeyFile:PATH")
		}
	default:
		return to, fault.New(fault.Unsupported, "that authenticationPlugin is not supported; use %s or %s", tokenPlugin, certificatePlugin)
	}
	return to, nil
}

// hostsOf reads an address that may list several nodes.
func hostsOf(url string, secure bool) ([]string, error) {
	scheme := "pulsar://"
	if secure {
		scheme = "pulsar+ssl://"
	}
	list, good := strings.CutPrefix(strings.TrimSuffix(url, "/"), scheme)
	hosts := strings.Split(list, ",")
	for _, address := range hosts {
		host, port, err := net.SplitHostPort(address)
		good = good && err == nil && host != "" && port != "" && strings.Trim(port, "0123456789") == ""
	}
	if !good {
		return nil, fmt.Errorf("%.200q is not of the form %sHOST:PORT, or several such hosts with commas", url, scheme)
	}
	return hosts, nil
}

// A fileError keeps the node's paths for its log, since clients can read stats.
type fileError struct{ cause, detail string }

func (e fileError) Error() string { return e.cause + "; the node's log has the path" }

func (e fileError) LogValue() slog.Value { return slog.StringValue(e.cause + ": " + e.detail) }

// tlsConfig reads the files anew, so that each connection has the latest.
func (r route) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if r.trustFile != "" {
		text, err := os.ReadFile(r.trustFile)
		if err != nil {
			return nil, fileError{"the trusted certificates cannot be read", err.Error()}
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fileError{"the file of trusted certificates holds none in PEM", r.trustFile}
		}
	}
	if r.certificateFile != "" {
		certificate, err := tls.LoadX509KeyPair(r.certificateFile, r.keyFile)
		if err != nil {
			return nil, fileError{"this cluster's certificate cannot be read", err.Error()}
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// credentials returns the method and the data of a Connect.
func (r route) credentials() (method, data string, err error) {
	switch {
	case r.certificateFile != "":
		return "tls", "", nil
	case r.token != "":
		return "token", r.token, nil
	case r.tokenFile == "":
		return "", "", nil
	}
	text, err := os.ReadFile(r.tokenFile)
	if err != nil {
		return "", "", fileError{"this cluster's token cannot be read", err.Error()}
	}
	if data = strings.TrimSpace(string(text)); !tokenForm.MatchString(data) {
		return "", "", fileError{"the file that is named holds no token", r.tokenFile}
	}
	return "token", data, nil
}
