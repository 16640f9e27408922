//go:build unix

package cli

import (
	"os"
	"os/signal"
	"syscall"
)

const (
	programSuffix = ""
	errAddrInUse  = syscall.EADDRINUSE
)

// A limit on file size should fail a write, as a full disk does. Raised on one of the engine's threads, its signal would kill.
func init() { signal.Ignore(syscall.SIGXFSZ) }

// become gives this process to another program. It returns only if that cannot start.
func become(program string, args []string) error { return syscall.Exec(program, args, os.Environ()) }

// ownSession lets a process outlive the terminal.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
