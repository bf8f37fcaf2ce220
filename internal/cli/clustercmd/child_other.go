//go:build !linux

package clustercmd

import "syscall"

func childAttributes() *syscall.SysProcAttr { return nil }
