//go:build unix && !linux

package guard

import "syscall"

// adoptOrphans cannot, outside Linux: the child stays in the guardian's process
// group, and a descendant that leaves the group escapes.
func adoptOrphans() *syscall.SysProcAttr { return nil }

// killDescendants kills the group, and the guardian with it.
func killDescendants(*ward) { _ = syscall.Kill(0, syscall.SIGKILL) }
