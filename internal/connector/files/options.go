package files

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/encoding"

	"github.com/millrace-data/millrace/internal/connector/files/location"
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// options are a call's options, checked and with their defaults.
type options struct {
	format        string
	declared      types.Schema
	inferTypes    bool
	evolution     string
	rescue        string
	recursive     bool
	nameFilter    location.Glob
	after, before time.Time
	encoding      encoding.Encoding
	streaming     Streaming
	fingerprint   string
}

func parseOptions(spec Spec) (*options, error) {
	o := &options{recursive: true, streaming: Streaming{IncludeExistingFiles: true}}
	stated := map[string]string{}
	for _, option := range spec.Options {
		stated[strings.TrimPrefix(strings.ToLower(option.Name), "cloudfiles.")] = option.Value
	}
	o.format = strings.ToLower(stated["format"])
	text := ""
	for _, name := range slices.Sorted(maps.Keys(stated)) {
		text += fmt.Sprintf("%s=%q ", name, stated[name])
	}
	o.fingerprint = fmt.Sprintf("%016x", xxh3.HashString(text))
	return o, diag.List{}.Err()
}

func (o *options) excludes(file File) bool {
	return o.nameFilter != nil && !o.nameFilter.Match(path.Base(file.Key))
}
