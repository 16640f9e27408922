package settings_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-data/millrace/pipelines/settings"
)

const mounts = `
mounts:
  /Volumes/main/raw: raw
  /Volumes/main/raw/eu/: /data/eu
  dbfs:/mnt/lake: lake
  s3://bucket: bucket
  gs://old: gs://new/copy
  Samples.NYCTaxi.trips: trips/*.csv
`

func TestResolve(t *testing.T) {
	s := mustLoad(t, mounts)
	local := func(base, pattern string) settings.Location {
		return settings.Location{Base: filepath.Join(s.Dir, base), Pattern: pattern}
	}
	for written, want := range map[string]settings.Location{
		"data/a.csv":                     local("data/a.csv", ""),
		"./data/*/a.csv":                 local("data", "*/a.csv"),
		"*.csv":                          local("", "*.csv"),
		"../x/{a,b}":                     local("../x", "{a,b}"),
		s.Dir + "/data/*.csv":            local("data", "*.csv"),
		"file://" + s.Dir + "/a%20b/?":   local("a b", "?"),
		"FILE:/data/a":                   {Base: "/data/a"},
		"/Volumes/main/raw":              local("raw", ""),
		"/Volumes/main/raw/europe/*":     local("raw/europe", "*"),
		"/Volumes/main/raw/eu/a.csv":     {Base: "/data/eu/a.csv"},
		"/Volumes/main//raw/eu/../us/":   local("raw/us", ""),
		"dbfs:/Volumes/main/raw/a":       local("raw/a", ""),
		"dbfs:///mnt/lake/a":             local("lake/a", ""),
		"/dbfs/mnt/lake/a":               local("lake/a", ""),
		"/mnt/lake/a":                    local("lake/a", ""),
		"s3a://bucket/a/*.json":          local("bucket/a", "*.json"),
		"s3://bucket2/a/*.json":          {Base: "s3://bucket2/a", Pattern: "*.json", Remote: true},
		"gs://old/a":                     {Base: "gs://new/copy/a", Remote: true},
		"abfss://c@a.example/x":          {Base: "abfss://c@a.example/x", Remote: true},
		"https://example.com/a.csv?k=v*": {Base: "https://example.com/a.csv?k=v*", Remote: true},
	} {
		if got, err := s.Mounts.Resolve(written); err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", written, got, err, want)
		}
	}
}

func TestUnmountedPathShowsTheMount(t *testing.T) {
	s := mustLoad(t, mounts)
	for written, want := range map[string]string{
		"/Volumes/main/rawer/files/2024/*.csv": "--mount /Volumes/main/rawer/files=FOLDER",
		"dbfs:/Volumes/a/b/c/d":                "--mount dbfs:/Volumes/a/b/c=FOLDER",
		"/Volumes/a/b/my files/x.csv":          "--mount '/Volumes/a/b/my files=FOLDER'",
		"dbfs:/FileStore/a.csv":                "--mount dbfs:/FileStore=FOLDER",
		"/mnt/no-such-disk/a/b":                "--mount /mnt/no-such-disk=FOLDER",
		"/mnt/no-such-file.csv":                "--mount /mnt=FOLDER",
		"/databricks-datasets/songs/data-001":  "--mount /databricks-datasets/songs=FOLDER",
		"":                                     "empty",
	} {
		if _, err := s.Mounts.Resolve(written); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", written, err, want)
		}
	}
}

func TestMountedTable(t *testing.T) {
	s := mustLoad(t, mounts)
	want := settings.Location{Base: filepath.Join(s.Dir, "trips"), Pattern: "*.csv"}
	if got, ok := s.Mounts.Table("SAMPLES", "nyctaxi", "Trips"); !ok || got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, ok := s.Mounts.Table("trips"); ok {
		t.Errorf("a part of the name found %+v", got)
	}
	if got := s.Mounts.Tables(); !slices.Equal(got, []string{"samples.nyctaxi.trips"}) {
		t.Errorf("got tables %v", got)
	}
	if got := s.Mounts.Locations(); len(got) != 6 || !slices.Contains(got, want) {
		t.Errorf("got locations %v", got)
	}
}
