// Package crash lets tests kill the real process between any two steps of a write.
package crash

import (
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
)

var (
	passed atomic.Int64
	target = sync.OnceValue(func() int64 {
		n, _ := strconv.ParseInt(os.Getenv("MILLRACE_CRASH_AT"), 10, 64)
		return n
	})
)

// Point does nothing unless MILLRACE_CRASH_AT is n. Then the nth call, counting from 1,
// prints its name on standard error and kills the process, with no chance to clean up.
func Point(name string) {
	if target() <= 0 || passed.Add(1) != target() {
		return
	}
	fmt.Fprintf(os.Stderr, "crash point %d: %s\n", target(), name)
	self, err := os.FindProcess(os.Getpid())
	if err == nil {
		err = self.Kill()
	}
	if err != nil {
		panic(err)
	}
	select {} // The signal may take a moment to arrive.
}
