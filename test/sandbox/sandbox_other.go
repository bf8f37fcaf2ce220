//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
)

var errNoNamespaces = errors.New("only Linux has namespaces")

// Enclose needs Linux.
func Enclose(*exec.Cmd) error { return errNoNamespaces }

// RaiseLoopback needs Linux.
func RaiseLoopback() error { return errNoNamespaces }

// MountDisk needs Linux.
func MountDisk(string, int) error { return errNoNamespaces }

// UnmountDisk needs Linux.
func UnmountDisk(string) error { return errNoNamespaces }

// Fill needs Linux.
func Fill(string) error { return errNoNamespaces }
