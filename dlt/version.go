package dlt

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"
)

// version identifies all that Go code may have been made from: the whole program, and the configuration.
func (p *Pipeline) version() string {
	if p.program.Version == "" {
		p.program.Version = fmt.Sprintf("%x", xxh3.HashString128(fmt.Sprintf("%s %q", executableHash(), p.parameters.Values)).Bytes())
	}
	return p.program.Version
}

// executableHash is random if the program cannot be read, so that changed code is still never taken for unchanged.
var executableHash = sync.OnceValue(func() string {
	path, _ := os.Executable()
	if runtime.GOOS == "linux" {
		path = "/proc/self/exe" // This is the running file even after a build has replaced it.
	}
	file, err := os.Open(path)
	if err != nil {
		return uuid.NewString()
	}
	defer file.Close()
	hash := xxh3.New()
	if _, err := io.Copy(hash, file); err != nil {
		return uuid.NewString()
	}
	return fmt.Sprintf("%x", hash.Sum128().Bytes())
})
