package settings

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"sync"
)

const (
	redacted = "[REDACTED]"
	// Hiding a value such as "1" would garble every number and protect nothing.
	shortestSecret = 4
)

// environment reads environment variables and remembers the values it gave out.
type environment struct {
	mu sync.Mutex
	// secrets is longest first, so that one that starts with another is hidden whole.
	secrets []string
	// public values are part of the names that tables are stored under.
	public []string
}

func (e *environment) lookup(name string) (string, bool) {
	value, ok := os.LookupEnv(name)
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(value) >= shortestSecret && !slices.Contains(e.secrets, value) {
		e.secrets = append(e.secrets, value)
		slices.SortFunc(e.secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	}
	return value, ok
}

func (e *environment) redact(text string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	var pairs []string
	for _, secret := range e.secrets {
		if strings.Contains(text, secret) && !slices.Contains(e.public, secret) {
			pairs = append(pairs, secret, redacted)
		}
	}
	if pairs == nil {
		return text
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
