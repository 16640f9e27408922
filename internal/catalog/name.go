package catalog

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/millrace-data/millrace/internal/diag"
)

// invalidName is the code of a name that cannot be a table's.
const invalidName diag.Code = "INVALID_SCHEMA_OR_RELATION_NAME"

// longestPart is the longest name that file systems take for a folder.
const longestPart = 255

// Name is a dataset's full name, in lower case. Each part is safe as a folder's name.
type Name struct {
	Catalog, Schema, Table string
}

// Qualify completes a name of one to three parts with a default catalog and schema.
func Qualify(parts []string, catalog, schema string) (Name, error) {
	if len(parts) == 0 || len(parts) > 3 {
		return Name{}, diag.Errorf(diag.Span{}, invalidName, "`%s` is not a table's name", strings.Join(parts, ".")).
			WithHint("write name, schema.name or catalog.schema.name")
	}
	full := slices.Concat([]string{catalog, schema}[:3-len(parts)], parts)
	for i, part := range full {
		if !isFolderName(part) || i == 0 && strings.HasPrefix(part, "_") {
			return Name{}, diag.Errorf(diag.Span{}, invalidName, "%q cannot be part of a table's name", part).
				WithHint("each part names a folder: it has at most %d bytes and no slash, backslash or dot, and a catalog does not start with _", longestPart)
		}
		full[i] = strings.ToLower(part)
	}
	return Name{full[0], full[1], full[2]}, nil
}

func isFolderName(part string) bool {
	return strings.TrimSpace(part) != "" && len(part) <= longestPart &&
		!strings.ContainsAny(part, `/\.`) && !strings.ContainsFunc(part, unicode.IsControl)
}

// Parts returns the catalog, the schema and the table.
func (n Name) Parts() []string { return []string{n.Catalog, n.Schema, n.Table} }

func (n Name) String() string { return n.Catalog + "." + n.Schema + "." + n.Table }

// Relative returns the shortest spelling of the name under a default catalog and schema.
func (n Name) Relative(catalog, schema string) string {
	switch {
	case n.Catalog != catalog:
		return n.String()
	case n.Schema != schema:
		return n.Schema + "." + n.Table
	default:
		return n.Table
	}
}

func (n Name) folder() string { return path.Join(n.Parts()...) }

// MarshalText implements encoding.TextMarshaler.
func (n Name) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Name) UnmarshalText(text []byte) (err error) {
	*n, err = Qualify(strings.Split(string(text), "."), "", "")
	return err
}
