package expectations

import (
	"github.com/millrace-data/millrace/internal/event"
	"github.com/millrace-data/millrace/internal/sql/library"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

func broken(predicate plan.Expr) plan.Expr {
	return library.Must("not", library.Must("coalesce", predicate, plan.Bool(false)))
}

// keeps is TRUE for the rows that no rule drops.
func (s Set) keeps() plan.Expr {
	var conditions []plan.Expr
	for _, rule := range s.Rules {
		if rule.Action == Drop {
			conditions = append(conditions, rule.Predicate)
		}
	}
	return library.All(conditions...)
}

// Kept returns the rows that no rule drops.
func (s Set) Kept(rows plan.Node) plan.Node {
	if !s.Drops() {
		return rows
	}
	return &plan.Filter{Input: rows, Predicate: s.keeps()}
}

// Dropped returns some columns of the other rows, followed by failedRulesColumn.
func (s Set) Dropped(rows plan.Node, columns []*plan.Column) plan.Node {
	var names, verdicts []plan.Expr
	for _, rule := range s.Rules {
		if rule.Action == Drop {
			names = append(names, library.Must("if", broken(rule.Predicate), plan.String(rule.Name), plan.Null(types.String)))
			verdicts = append(verdicts, broken(rule.Predicate))
		}
	}
	dropped := &plan.Filter{Input: rows, Predicate: library.Any(verdicts...)}
	return WithFailedRules(dropped, columns, library.Must("array_compact", library.Must("array", names...)))
}

// Offenders returns the rows that break one rule.
func (s Set) Offenders(rows plan.Node, rule Rule) plan.Node {
	return &plan.Filter{Input: rows, Predicate: broken(rule.Predicate)}
}

// Count returns a plan of one row, for Tally to read, that judges all the rules in one pass.
func (s Set) Count(rows plan.Node) plan.Node {
	counts := []plan.Item{library.CountWhere(nil), library.CountWhere(broken(s.keeps()))}
	for _, rule := range s.Rules {
		counts = append(counts, library.CountWhere(broken(rule.Predicate)))
	}
	return &plan.Aggregate{Input: rows, Aggregates: counts}
}

// Tally is the verdicts of a Set on some rows.
type Tally struct {
	event.Quality
	// Fatal lists the broken rules whose action is to fail.
	Fatal []Violation
}

// Violation is a rule and how many rows broke it.
type Violation struct {
	Rule Rule
	Rows int64
}

// Tally reads the row of a Count.
func (s Set) Tally(row []types.Value) Tally {
	total := row[0].(int64)
	tally := Tally{Quality: event.Quality{Dropped: row[1].(int64)}}
	for i, rule := range s.Rules {
		failed := row[2+i].(int64)
		if rule.Action == Fail && failed > 0 {
			tally.Fatal = append(tally.Fatal, Violation{rule, failed})
		}
		tally.Expectations = append(tally.Expectations,
			event.Expectation{Name: rule.Name, Dataset: s.Dataset, Action: string(rule.Action), Passed: total - failed, Failed: failed})
	}
	return tally
}

// Duplicates returns each repeated key of rows, which has the rule's columns alone, followed by how often it occurs.
func (u Unique) Duplicates(rows plan.Node) plan.Node {
	var complete []plan.Expr
	for _, column := range rows.Columns() {
		complete = append(complete, library.Must("isnotnull", column))
	}
	return library.Repeated(&plan.Filter{Input: rows, Predicate: library.All(complete...)}, rows.Columns())
}
