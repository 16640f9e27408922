package settings

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const commented = `# yaml-language-server: $schema=schema.json
name: shop # Ours.
photon: True
clusters: [{label: default, num_workers: 2}]

# Nightly.
schedule: '0 3 * * *' # After the export.

configuration:
  # Keep the zeros.
  region: "007"
  batch: 10
  # old: 1

  db.password: hush
  blank:
  text: |
    one

    two

notifications:
  # The first.
  - webhook: http://hooks.test/first

  # The second.
  - webhook: http://hooks.test/second # Slack.
    alerts: [on-update-failure]
# The end.
`

// edited replaces parts of the JSON that a file is shown as, and returns the file's text after that.
func edited(t *testing.T, text string, replacements ...string) (string, error) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "millrace.yml"), []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	document, err := OpenDocument(dir)
	if err != nil {
		return "", err
	}
	return document.Edit([]byte(strings.NewReplacer(replacements...).Replace(string(document.Values))))
}

func TestAnEditChangesNothingElse(t *testing.T) {
	const hiddenFirst = `{"webhook":"\u003chidden 2\u003e"},`
	for name, c := range map[string]struct{ json, yaml []string }{
		"nothing":           {},
		"a value":           {[]string{`"shop"`, `"store"`}, []string{"name: shop", "name: store"}},
		"a number":          {[]string{`"10"`, `"11"`}, []string{"batch: 10", "batch: 11"}},
		"a number to text":  {[]string{`"10"`, `"null"`}, []string{"batch: 10", `batch: "null"`}},
		"a quoted value":    {[]string{`0 3 * * *`, `0 4 * * *`}, []string{"'0 3", "'0 4"}},
		"a secret":          {[]string{`\u003chidden 1\u003e`, "new"}, []string{"hush", "new"}},
		"the first key":     {[]string{`"name":"shop",`, ""}, []string{"name: shop # Ours.\n", ""}},
		"a new key":         {[]string{`"blank":null`, `"blank":"","added":"a: b"`}, []string{"    two\n", "    two\n  added: 'a: b'\n"}},
		"a value to a map":  {[]string{`"0 3 * * *"`, `{"cron":"@daily"}`}, []string{"schedule: '0 3 * * *' # After the export.", "# After the export.\nschedule:\n  cron: '@daily'"}},
		"the first in list": {[]string{hiddenFirst, ""}, []string{"notifications:\n  # The first.\n  - webhook: http://hooks.test/first\n", "# The first.\nnotifications:\n"}},
	} {
		for _, ending := range []string{"\n", "\r\n"} {
			want := strings.ReplaceAll(strings.NewReplacer(c.yaml...).Replace(commented), "\n", ending)
			if got, err := edited(t, strings.ReplaceAll(commented, "\n", ending), c.json...); got != want {
				t.Errorf("%s: got %v\n%s\nwant\n%s", name, err, got, want)
			}
		}
	}
	for text, want := range map[string]string{
		"# Only this.\n":               "# Only this.\n\nname: a\n",
		"mounts:\n    /a: b # Four.\n": "mounts:\n    /a: b # Four.\nname: a\n",
	} {
		if got, err := edited(t, text, `{}`, `{"name":"a"}`, `}}`, `},"name":"a"}`); got != want {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
}

func TestAnEditThatWouldLoseOrRevealIsRefused(t *testing.T) {
	for _, text := range []string{"a: 1\n---\nb: 2", "- a", "a: &x 1\nb: *x", "a: 1\na: 2", "a: ["} {
		if _, err := edited(t, text); err == nil || !strings.Contains(err.Error(), "not plain YAML") {
			t.Errorf("%q gave %v", text, err)
		}
	}
	const text = "configuration: {name: '${env.KEY}', token: hush}\nnotifications: [{webhook: 'http://hooks.test/a'}]\n"
	for _, edit := range [][]string{
		{`{"configuration"`, `{"name":"${env.KEY}","configuration"`}, {"KEY", "OTHER"}, {`"token"`, `"${env.KEY}"`}, {`"token"`, `"name"`},
		{`"configuration"`, `"parameters"`, `"name":"${env.KEY}",`, ""}, {`\u003chidden 2\u003e`, "http://hooks.test/${env.KEY}"},
	} {
		if got, err := edited(t, text, edit...); err == nil {
			t.Errorf("%q gave %s", edit, got)
		}
	}
	if _, err := edited(t, text, `\u003chidden 2\u003e`, "${env.HOOK}"); err != nil {
		t.Error(err)
	}
}

func TestSavingKeepsPermissionsAndLinks(t *testing.T) {
	dir, target := t.TempDir(), filepath.Join(t.TempDir(), "shared.yml")
	if os.WriteFile(target, []byte("name: a\n"), 0o600) != nil || os.Symlink(target, filepath.Join(dir, "millrace.yml")) != nil {
		t.Fatal("cannot make the files")
	}
	document, err := OpenDocument(dir)
	if err == nil {
		err = document.Save("name: b\n")
	}
	text, _ := os.ReadFile(target)
	if info, _ := os.Stat(target); err != nil || string(text) != "name: b\n" || info.Mode().Perm() != 0o600 {
		t.Errorf("got %q with mode %s, and %v", text, info.Mode(), err)
	}
}
