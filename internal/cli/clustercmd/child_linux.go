package clustercmd

import "syscall"

// childAttributes keep the terminal's interrupt from a node, which would take it
// and the command's own signal for two, and end the node if the command is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
