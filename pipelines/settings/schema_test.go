package settings

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"
)

func TestSchemaHasTheKeysThatLoadTakes(t *testing.T) {
	var schema struct{ Properties map[string]any }
	if err := json.Unmarshal(JSONSchema(), &schema); err != nil {
		t.Fatal(err)
	}
	want := slices.Concat(replacedKeys, mergedKeys, joinedKeys, schemaKeys, ignoredKeys)
	slices.Sort(want)
	if got := slices.Sorted(maps.Keys(schema.Properties)); !slices.Equal(got, slices.Compact(want)) {
		t.Errorf("the schema has %q, and the loader takes %q", got, want)
	}
}
