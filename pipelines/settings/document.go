package settings

// A Document is millrace.yml as JSON, for a form to edit. Saving changes only the values that differ, so
// comments and order survive. A secret leaves as a numbered placeholder, which stands for it only under its own key.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"github.com/millrace-data/millrace/internal/diag"
)

var (
	secretKey = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)secret|passw|passphrase|pwd|token|credential|webhook|jaas|authoriz|connection.?string|` +
			`(api|access|account|private|signing|encryption|license).?key|(^|[._-])(sas|pass|auth|pat)($|[._-])`)
	})
	// secretValue finds a URL with a password or a query, and a connection string with a password.
	secretValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)://[^/\s]*:\S*@|://\S*\?\S*=|(token|password|pwd|secret|key|sig)\s*=|PRIVATE KEY`)
	})
	referenceOnly = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\$\{[\w.]+\}$`) })
)

// LooksSecret reports whether a setting's key or value suggests that it should not be shown.
func LooksSecret(key, value string) bool {
	return value != "" && !referenceOnly().MatchString(value) && (secretKey().MatchString(key) || secretValue().MatchString(value))
}

// Public returns the configuration and the parameters, less those that are or look secret.
func (s *Settings) Public() map[string]string {
	values := map[string]string{}
	for _, layer := range []map[string]string{s.Configuration, s.Parameters} {
		for key, value := range layer {
			if values[key] = value; LooksSecret(key, value) || s.Redact(value) != value {
				delete(values, key)
			}
		}
	}
	return values
}

// Conceal is Redact, and also hides the values that Public leaves out.
func (s *Settings) Conceal(text string) string {
	text = s.Redact(text)
	for _, layer := range []map[string]string{s.Configuration, s.Parameters} {
		for key, value := range layer {
			if len(value) >= shortestSecret && strings.Contains(text, value) && LooksSecret(key, value) {
				text = strings.ReplaceAll(text, value, "<"+key+">")
			}
		}
	}
	return text
}

// Document is the settings file that Millrace owns in a pipeline's folder. The file need not exist.
type Document struct {
	Path string
	// Revision changes whenever the file does.
	Revision string
	// Values has every scalar but a boolean as a string, so that 007 keeps its zeros.
	Values any

	file   yaml.Node
	hidden map[string]string
}

// OpenDocument reads the millrace.yml of a folder.
func OpenDocument(dir string) (*Document, error) {
	d := &Document{Path: filepath.Join(dir, ownStem+".yml"), hidden: map[string]string{}}
	entries, _ := os.ReadDir(dir) // A folder that is yet to be made has no settings.
	if i := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return isOwnFile(entry.Name()) }); i >= 0 {
		d.Path = filepath.Join(dir, entries[i].Name())
	}
	text, err := readText(d.Path, maxFileBytes+1)
	if info, statErr := os.Stat(d.Path); statErr == nil {
		d.Revision = fmt.Sprintf("%x-%x", info.ModTime().UnixNano(), info.Size())
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(text) > maxFileBytes || yaml.Unmarshal([]byte(text), &d.file) != nil || hasAlias(&d.file) {
		return nil, diag.Errorf(diag.Span{}, Invalid, "%s is not plain YAML that a form can edit", d.Path).WithHint("edit the file itself")
	}
	if len(d.file.Content) == 0 || d.file.Content[0].Kind != yaml.MappingNode {
		d.file = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	}
	d.Values = d.shown("", d.file.Content[0])
	return d, nil
}

func hasAlias(n *yaml.Node) bool {
	return n.Kind == yaml.AliasNode || slices.ContainsFunc(n.Content, hasAlias)
}

func (d *Document) shown(key string, n *yaml.Node) any {
	switch {
	case n.Kind == yaml.MappingNode:
		values := map[string]any{}
		for pair := range slices.Chunk(n.Content, 2) {
			values[pair[0].Value] = d.shown(pair[0].Value, pair[1])
		}
		return values
	case n.Kind == yaml.SequenceNode:
		items := []any{}
		for _, item := range n.Content {
			items = append(items, d.shown(key, item))
		}
		return items
	case n.Tag == "!!null":
		return nil
	case n.Tag == "!!bool" && n.Value == strings.ToLower(n.Value):
		return n.Value == "true"
	case LooksSecret(key, n.Value):
		placeholder := fmt.Sprintf("%s%d>", hiddenPrefix, len(d.hidden)+1)
		d.hidden[key+placeholder] = n.Value
		return placeholder
	}
	return n.Value
}

const hiddenPrefix = "<hidden "

// Edit returns the text that the file has with other values. It writes nothing, and uses the document up.
func (d *Document) Edit(values json.RawMessage) (string, error) {
	decoder := json.NewDecoder(bytes.NewReader(values))
	decoder.UseNumber()
	edited, err := d.decode(decoder, "", 0)
	if err != nil {
		return "", err
	}
	if edited.Kind != yaml.MappingNode {
		return "", diag.Errorf(diag.Span{}, Invalid, "settings must be a map of keys to values")
	}
	d.file.Content[0] = revised(d.file.Content[0], edited)
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(&d.file), encoder.Close())
	return text.String(), err
}

// decode reads one JSON value, keeping the order of keys, and puts the secrets back.
func (d *Document) decode(decoder *json.Decoder, key string, depth int) (*yaml.Node, error) {
	token, err := decoder.Token()
	if err != nil || depth > maxDepth {
		return nil, diag.Errorf(diag.Span{}, Invalid, "the settings are not JSON, or nest more than %d deep", maxDepth)
	}
	switch token := token.(type) {
	case json.Delim:
		n := &yaml.Node{Kind: yaml.SequenceNode}
		if token == '{' {
			n.Kind = yaml.MappingNode
		}
		for decoder.More() {
			if n.Kind == yaml.MappingNode && len(n.Content)%2 == 1 {
				key = n.Content[len(n.Content)-1].Value
			}
			item, err := d.decode(decoder, key, depth+1)
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, item)
		}
		_, err := decoder.Token()
		return n, err
	case string:
		if secret, ok := d.hidden[key+token]; ok {
			token = secret
		} else if strings.Contains(token, hiddenPrefix) {
			return nil, diag.Errorf(diag.Span{}, Invalid, "a hidden value cannot be changed in part, or moved to `%s`", key).WithHint("type the whole value")
		}
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: token}, nil
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}, nil
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}, nil
	}
}

// revised returns a node with the values of edited, and as much of old's comments, order and style as still applies.
func revised(old, edited *yaml.Node) *yaml.Node {
	switch {
	case old.Kind != edited.Kind || old.Kind == yaml.ScalarNode && old.Value != edited.Value:
		if edited.Kind == yaml.ScalarNode {
			edited.HeadComment, edited.LineComment, edited.FootComment = old.HeadComment, old.LineComment, old.FootComment
		}
		return edited
	case old.Kind == yaml.SequenceNode:
		for i := range min(len(old.Content), len(edited.Content)) {
			edited.Content[i] = revised(old.Content[i], edited.Content[i])
		}
		old.Content = edited.Content
	case old.Kind == yaml.MappingNode:
		wanted := map[string]*yaml.Node{}
		for pair := range slices.Chunk(edited.Content, 2) {
			wanted[pair[0].Value] = pair[1]
		}
		var content []*yaml.Node
		for pair := range slices.Chunk(slices.Concat(old.Content, edited.Content), 2) {
			if value := wanted[pair[0].Value]; value == pair[1] {
				content = append(content, pair...)
			} else if value != nil {
				content = append(content, pair[0], revised(pair[1], value))
			}
			delete(wanted, pair[0].Value)
		}
		old.Content = content
	}
	return old
}
