package function

import (
	"fmt"

	"github.com/millrace-data/millrace/internal/sql/types"
)

// fromVariant translates a cast of a VARIANT, which is held as JSON text.
func (c *caster) fromVariant(v string, to types.Type) string {
	if to.Kind == types.KindString {
		return "json_extract_string(" + v + ", '$')"
	}
	c.refusal = fmt.Sprintf("a cast of VARIANT to %s is not supported", typeName(to))
	return v
}

// toVariant translates a cast to a VARIANT.
func (c *caster) toVariant(v string, from types.Type) string {
	c.refusal = fmt.Sprintf("a cast of %s to VARIANT is not supported", typeName(from))
	return v
}
