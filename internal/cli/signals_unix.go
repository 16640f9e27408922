//go:build unix

package cli

import (
	"os/signal"
	"syscall"
)

// A limit on file size should fail a write, as a full disk does. Raised on one of the engine's threads, its signal would kill.
func init() { signal.Ignore(syscall.SIGXFSZ) }
