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

const stopTimeout = 30 * time.Second

// A server is a broker's process.
type server struct {
	cmd    *exec.Cmd
	ready  time.Duration // from exec until it serves
	exited chan struct{} // once closed, cmd.ProcessState and log may be read
	log    bytes.Buffer
	aide   *server // if the system has one
}

// An aided system needs a second process, which starts first and ends last.
type aided interface {
	aide(at site) (system, site)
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
	cmd.Env = append([]string{}, cmd.Env...) // No variable of the shell may move it off its defaults.
	if sys, ok := sys.(aided); ok {
		aide, at := sys.aide(at)
		if s.aide, err = startServer(ctx, aide, at); err != nil {
			return nil, err
		}
	}

	started := time.Now()
	if err := cmd.Start(); err != nil {
		s.endAide()
		return nil, fmt.Errorf("start the server: %w; make bench builds it", err)
	}
	go func() {
		_ = cmd.Wait() // ProcessState says the same.
		s.endAide()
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
	if path == "" {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprintf("%s:%d", loopback, at.clientPort))
		return err == nil && conn.Close() == nil
	}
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

// cpuTime returns what the running server has used so far. It needs Linux: ps
// counts only whole seconds.
func (s *server) cpuTime() (time.Duration, error) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.cmd.Process.Pid))
	if err != nil {
		return 0, fmt.Errorf("read the server's CPU time: %w", err)
	}
	// The fields that follow the program's name, which may hold spaces.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	var user, system int64
	_, err = fmt.Sscan(strings.Join(fields[11:], " "), &user, &system)
	return time.Duration(user+system) * tick, err
}

func (s *server) stop() error {
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // If it has ended, its status tells.
	select {
	case <-s.exited:
	case <-time.After(stopTimeout):
		s.kill()
		return errors.New("the server ignored SIGTERM")
	}
	if state := s.cmd.ProcessState; !state.Success() {
		return fmt.Errorf("the server ended with %v", state)
	}
	return nil
}

func (s *server) kill() {
	_ = s.cmd.Process.Kill() // It fails only if the process has ended.
	<-s.exited
}

func (s *server) endAide() {
	if s.aide != nil {
		s.aide.kill()
	}
}

// withLog adds to err the log of a server that has ended.
func (s *server) withLog(err error) error {
	return fmt.Errorf("%w\nthe server's log:\n%s", err, &s.log)
}
