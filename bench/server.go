package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	loopback    = "127.0.0.1"
	stopTimeout = 30 * time.Second
)

// A site is where one server runs: an empty directory and two free ports.
type site struct {
	dir                  string
	clientPort, httpPort int
}

func newSite() (site, error) {
	var ports [2]int
	for i := range ports {
		listener, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return site{}, fmt.Errorf("find a free port: %w", err)
		}
		defer listener.Close() // Held until both are chosen, so that they differ.
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	dir, err := os.MkdirTemp("", "geminga-bench-")
	return site{dir: dir, clientPort: ports[0], httpPort: ports[1]}, err
}

func (s site) clientURL(scheme string) string {
	return fmt.Sprintf("%s://%s:%d", scheme, loopback, s.clientPort)
}

func (s site) get(ctx context.Context, path string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://%s:%d%s", loopback, s.httpPort, path), nil)
	if err != nil {
		return nil, err
	}
	return http.DefaultClient.Do(req)
}

// A server is a broker's process.
type server struct {
	cmd    *exec.Cmd
	ready  time.Duration // from exec to its first 200
	exited chan struct{} // once closed, cmd.ProcessState and log may be read
	log    bytes.Buffer
}

// startServer returns once the server is ready. After an error no process is
// left.
func startServer(ctx context.Context, sys system, at site) (*server, error) {
	cmd, readyPath, err := sys.command(at)
	if err != nil {
		return nil, err
	}
	s := &server{cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &s.log, &s.log
	cmd.Env = []string{} // No variable of the shell may move it off its defaults.

	started := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the server: %w; make bench builds it", err)
	}
	go func() {
		_ = cmd.Wait() // ProcessState says the same.
		close(s.exited)
	}()
	err = poll(ctx, func() (bool, error) {
		select {
		case <-s.exited:
			return false, fmt.Errorf("it ended with %v", cmd.ProcessState)
		default:
			return answers(ctx, at, readyPath), nil
		}
	})
	if err != nil {
		s.kill()
		return nil, s.withLog(fmt.Errorf("wait for the server: %w", err))
	}
	s.ready = time.Since(started)
	return s, nil
}

func answers(ctx context.Context, at site, path string) bool {
	resp, err := at.get(ctx, path)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// residentBytes asks ps, which unlike /proc is also there on macOS.
func (s *server) residentBytes() (int64, error) {
	out, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(s.cmd.Process.Pid)).Output()
	if err != nil {
		return 0, fmt.Errorf("read the server's memory with ps: %w", err)
	}
	kibibytes, err := strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
	return kibibytes << 10, err
}

// stop ends the server and returns the CPU time that it used.
func (s *server) stop() (time.Duration, error) {
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // If it has ended, its status tells.
	select {
	case <-s.exited:
	case <-time.After(stopTimeout):
		s.kill()
		return 0, errors.New("the server ignored SIGTERM")
	}
	state := s.cmd.ProcessState
	if !state.Success() {
		return 0, fmt.Errorf("the server ended with %v", state)
	}
	return state.UserTime() + state.SystemTime(), nil
}

func (s *server) kill() {
	_ = s.cmd.Process.Kill() // It fails only if the process has ended.
	<-s.exited
}

// withLog adds to err the log of a server that has ended.
func (s *server) withLog(err error) error {
	return fmt.Errorf("%w\nthe server's log:\n%s", err, &s.log)
}
