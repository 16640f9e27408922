package delta

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// version is all that the model remembers of one.
type version struct {
	files, added, removed []string
	// expiring are the files whose retention starts at this version.
	expiring []string
	domains  map[string]string
	time     time.Time
}

type model struct {
	*fixture
	versions []version
	// keep is the oldest version that has always been promised to readers.
	keep   int64
	hidden []string
}

const modelRetention = 2 * time.Hour

func TestHistoryMatchesModel(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		folder, err := os.MkdirTemp(root, "")
		check(t, err)
		m := &model{fixture: fixtureIn(t, folder)}
		m.versions = []version{{time: m.clock}}
		m.commit(Commit{Metadata: idTable(map[string]string{
			intervalProperty: fmt.Sprint(rapid.IntRange(1, 4).Draw(t, "interval")), ChangeFeedProperty: "true",
			fileRetentionProperty: "interval 2 hours", logRetentionProperty: "interval 3 hours",
		})})
		t.Repeat(map[string]func(*rapid.T){
			"write": m.write, "write too": m.write, "maintain": m.maintainUpTo, "abandon": m.abandon,
			"wait": func(t *rapid.T) {
				m.clock = m.clock.Add(time.Duration(rapid.IntRange(1, 200).Draw(t, "minutes")) * time.Minute)
			},
			"reopen": func(*rapid.T) { m.head = m.latest() },
			"":       m.verify,
		})
	})
}

func (m *model) write(t *rapid.T) {
	last := m.versions[m.head.Version]
	next, c := version{domains: map[string]string{}, time: m.clock}, Commit{}
	maps.Copy(next.domains, last.domains)
	for i, name := range last.files {
		if rapid.Bool().Draw(t, "remove") {
			c.Remove, next.removed = append(c.Remove, m.head.Files[i]), append(next.removed, name)
		} else {
			next.files = append(next.files, name)
		}
	}
	for _, folder := range rapid.SliceOfN(rapid.SampledFrom([]string{"", "a b/", "k=50%+é:/"}), 0, 2).Draw(t, "folders") {
		f := m.file(folder)
		c.Add, next.added, next.files = append(c.Add, f), append(next.added, f.Path), append(next.files, f.Path)
	}
	next.expiring = slices.Clone(next.removed)
	switch domain := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "domain"); rapid.IntRange(0, 3).Draw(t, "extra") {
	case 0:
		next.domains[domain] = fmt.Sprint(len(m.versions))
		c.SetDomains = map[string]string{domain: next.domains[domain]}
	case 1:
		c.RemoveDomains = []string{domain}
		delete(next.domains, domain)
	case 2:
		c.ChangeFiles = []NewFile{m.file(ChangeFolder + "/")}
		next.expiring = append(next.expiring, c.ChangeFiles[0].Path)
	case 3:
		c.Retired, c.Hidden = m.hidden, []string{m.file("_state/").Path}
		next.expiring, m.hidden = append(next.expiring, m.hidden...), c.Hidden
	}
	m.commit(c)
	m.versions = append(m.versions, next)
}

func (m *model) maintainUpTo(t *rapid.T) {
	m.keep = rapid.Int64Range(m.keep, m.head.Version).Draw(t, "keep")
	check(t, m.head.Maintain(background, m.keep))
	for n, v := range m.versions {
		due := int64(n) <= m.keep && m.clock.Sub(v.time) >= modelRetention
		for _, name := range v.expiring {
			equal(t, name+" is deleted", !m.exists(name), due)
		}
	}
}

func (m *model) abandon(t *rapid.T) {
	orphan := m.file(rapid.SampledFrom([]string{"", "a b/", "_state/", ChangeFolder + "/"}).Draw(t, "folder"))
	if rapid.Bool().Draw(t, "commit first") {
		m.write(t)
	}
	check(t, m.Sweep(background, m.head))
	equal(t, "orphan stays", m.exists(orphan.Path), false)
}

func (m *model) verify(t *rapid.T) {
	for _, s := range []*Snapshot{m.head, m.latest()} {
		equal(t, "latest version", s.Version, int64(len(m.versions)-1))
		m.compare(t, s)
	}
	for _, name := range m.hidden {
		equal(t, "hidden file stays", m.exists(name), true)
	}
	n := rapid.Int64Range(0, m.head.Version).Draw(t, "version")
	promised := n >= m.keep || m.clock.Sub(m.versions[n+1].time) < modelRetention
	if s, err := m.SnapshotAt(background, n); promised || !errors.Is(err, ErrHistoryGone) {
		check(t, err)
		equal(t, "version", s.Version, n)
		m.compare(t, s)
		s, err = m.SnapshotAsOf(background, m.versions[n].time.Add(time.Millisecond))
		check(t, err)
		equal(t, "version by time", s.Version, n)
	}
	if changes, err := m.head.Changes(background, n); promised || !errors.Is(err, ErrHistoryGone) {
		check(t, err)
		equal(t, "changes", len(changes), len(m.versions[n+1:]))
		for i, v := range m.versions[n+1:] {
			equal(t, "added", paths(changes[i].Added), v.added)
			equal(t, "removed", paths(changes[i].Removed), v.removed)
		}
	}
}

func (m *model) compare(t *rapid.T, s *Snapshot) {
	want := m.versions[s.Version]
	equal(t, "files", paths(s.Files), want.files)
	equal(t, "rows", s.Rows(), int64(len(want.files)))
	equal(t, "domains", s.Domains, want.domains)
	equal(t, "time", s.Time, want.time)
	for _, name := range want.files {
		equal(t, name+" exists", m.exists(name), true)
	}
}
