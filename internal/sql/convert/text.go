package convert

import (
	"strings"
	"time"

	"github.com/millrace-data/millrace/internal/sql/types"
)

// Text returns CAST(value AS STRING) for a value of any type. NULL is "null", as it is inside a nested value.
func Text(value types.Value, t types.Type, zone *time.Location) string {
	var parts []string
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		return value
	case []types.Entry:
		for _, entry := range value {
			parts = append(parts, Text(entry.Key, *t.Key, zone)+" -> "+Text(entry.Value, *t.Elem, zone))
		}
	case []types.Value:
		for i, part := range value {
			parts = append(parts, Text(part, t.Part(i), zone))
		}
	default:
		text, _ := Cast{From: t, To: types.String, Zone: zone}.Apply(value) // Every value has a text.
		return text.(string)
	}
	if t.Kind == types.KindArray {
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
