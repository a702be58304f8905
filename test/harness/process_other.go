//go:build !linux

package harness

import "syscall"

// dieWithParent asks for nothing: only Linux can tie a child to its parent.
func dieWithParent() *syscall.SysProcAttr { return new(syscall.SysProcAttr) }
