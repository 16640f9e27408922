package settings

import (
	_ "embed" // For the schema's descriptions.
	"encoding/json"
	"slices"
)

//go:embed schema.json
var describedSchema []byte

// JSONSchema returns the schema of millrace.yml. It allows exactly the keys that Load does.
func JSONSchema() []byte {
	var schema map[string]any
	_ = json.Unmarshal(describedSchema, &schema) // A test reads it.
	properties := schema["properties"].(map[string]any)
	for _, key := range slices.Concat(replacedKeys, mergedKeys, joinedKeys, ignoredKeys) {
		switch {
		case slices.Contains(ignoredKeys, key):
			properties[key] = map[string]any{"description": "Only for Databricks. Millrace ignores it.", "doNotSuggest": true}
		case properties[key] == nil:
			properties[key] = true
		}
	}
	text, _ := json.MarshalIndent(schema, "", "  ") // It came from JSON.
	return append(text, '\n')
}
