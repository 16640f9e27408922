package web

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/millrace-data/millrace/internal/event"
	"github.com/millrace-data/millrace/internal/service"
	"github.com/millrace-data/millrace/internal/sql/library"
	"github.com/millrace-data/millrace/internal/sql/syntax"
)

type catalogEntry struct {
	// Name is as SQL must write it.
	Name    string   `json:"name"`
	Kind    string   `json:"kind"`
	Comment string   `json:"comment,omitzero"`
	Columns []column `json:"columns"`
}

func getCatalog(c *call, now *service.Snapshot) (any, error) {
	tables := now.Runtime.Catalog()
	names, err := tables.Names(c.Context())
	if err != nil {
		return nil, err
	}
	var entries []catalogEntry
	for _, name := range names {
		entry := catalogEntry{Name: reference(now, name), Kind: "view"}
		// A damaged table is left out here. A query of it says what is wrong.
		if table, err := tables.Table(c.Context(), name); err == nil && table.Exists() {
			if table.Record.Private && table.Record.Pipeline != now.Settings.Name {
				continue
			}
			entry.Kind, entry.Comment, entry.Columns = cmp.Or(string(table.Record.Kind), "table"), table.Snapshot.Description, columnsOf(table.Snapshot.Schema)
		} else if view, _ := tables.View(c.Context(), name); view == nil {
			continue
		}
		entries = append(entries, entry)
	}
	for _, name := range now.Settings.Mounts.Tables() {
		entries = append(entries, catalogEntry{Name: syntax.QuoteName(strings.Split(name, ".")...), Kind: "mounted table"})
	}
	for name, view := range map[string]*event.View{"system.flow_runs": event.FlowRunsView, "system.expectations": event.ExpectationsView, "event_log()": event.LogView} {
		entries = append(entries, catalogEntry{Name: name, Kind: "history", Columns: columnsOf(view.Schema)})
	}
	slices.SortFunc(entries, func(a, b catalogEntry) int { return cmp.Compare(a.Name, b.Name) })
	return entries, nil
}

func listFunctions(*call) (any, error) {
	type described struct {
		Name  string `json:"name"`
		Usage string `json:"usage"`
		Doc   string `json:"doc"`
	}
	var functions []described
	for _, family := range library.Families() {
		for _, entry := range family.Entries {
			for _, name := range entry.Names {
				if unicode.IsLetter(rune(name[0])) && entry.Doc != "" {
					functions = append(functions, described{name, entry.Usage, entry.Doc})
				}
			}
		}
	}
	return functions, nil
}
