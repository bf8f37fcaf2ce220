package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

const (
	loopback = "127.0.0.1"
	// Ports lie below those of outgoing connections, which could otherwise take
	// the port of a server that is down.
	firstPort, portCount = 32000, 768
)

// A site is where one server runs: an empty directory and free ports.
type site struct {
	name, dir            string
	clientPort, httpPort int
	peerPort, actorPort  int

	peers  []int // the peerPort of every server, this one's too
	secret string
}

// newSites lays out servers that know of each other, under dir.
func newSites(dir string, count int) ([]site, error) {
	const portsEach = 4
	ports, err := freePorts(count * portsEach)
	if err != nil {
		return nil, err
	}
	sites, peers, secret := make([]site, count), make([]int, count), rand.Text()
	for i := range sites {
		name, own := fmt.Sprint("n", i+1), ports[i*portsEach:]
		sites[i] = site{
			name: name, dir: filepath.Join(dir, name), peers: peers, secret: secret,
			clientPort: own[0], httpPort: own[1], peerPort: own[2], actorPort: own[3],
		}
		peers[i] = sites[i].peerPort
		if err := os.Mkdir(sites[i].dir, 0o700); err != nil {
			return nil, err
		}
	}
	return sites, nil
}

func freePorts(count int) (ports []int, err error) {
	from := mathrand.IntN(portCount)
	for i := range portCount {
		port := firstPort + (from+i)%portCount
		if listener, err := net.Listen("tcp", fmt.Sprintf("%s:%d", loopback, port)); err == nil && listener.Close() == nil {
			if ports = append(ports, port); len(ports) == count {
				return ports, nil
			}
		}
	}
	return nil, fmt.Errorf("find %d free ports: only %d are, of the %d from %d", count, len(ports), portCount, firstPort)
}

// peerList returns the quoted addresses of the peers, with commas between them.
func (s site) peerList(prefix string) string {
	var list []string
	for _, port := range s.peers {
		list = append(list, fmt.Sprintf(`"%s%s:%d"`, prefix, loopback, port))
	}
	return strings.Join(list, ", ")
}

func (s site) clientURL(scheme string) string {
	return fmt.Sprintf("%s://%s:%d", scheme, loopback, s.clientPort)
}

func (s site) get(ctx context.Context, path string) (*http.Response, error) {
	return s.request(ctx, http.MethodGet, path, "")
}

func (s site) request(ctx context.Context, method, path, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, fmt.Sprintf("http://%s:%d%s", loopback, s.httpPort, path), strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	return http.DefaultClient.Do(req)
}

// call returns the body of an answer that reports success.
func (s site) call(ctx context.Context, method, path, body string) ([]byte, error) {
	resp, err := s.request(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, answer)
	}
	return answer, err
}
