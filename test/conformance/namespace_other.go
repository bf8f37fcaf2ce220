//go:build !linux

package main

import (
	"errors"
	"syscall"
)

var errNoNamespaces = errors.New("only Linux has them")

func newNetworkNamespace() (*syscall.SysProcAttr, error) { return nil, errNoNamespaces }

func raiseLoopback() error { return errNoNamespaces }
