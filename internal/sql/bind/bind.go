// Package bind turns a syntax tree into a typed plan, with Spark's rules for
// names, types and the names of results.
package bind

import (
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/ast"
	"github.com/millrace-data/millrace/internal/sql/plan"
)

// Query binds a query. The plan's columns are distinct and carry the result's names.
func Query(q *ast.Query, _ Env) (plan.Node, error) { return nil, unsupported(q) }

// Expr binds an expression over one row of the given columns.
// It may hold no aggregate, window function, generator or subquery.
func Expr(e ast.Expr, _ []*plan.Column, _ Env) (plan.Expr, error) { return nil, unsupported(e) }

// Predicate is Expr for a condition: the result is a BOOLEAN.
func Predicate(e ast.Expr, _ []*plan.Column, _ Env) (plan.Expr, error) { return nil, unsupported(e) }

// Constant evaluates an expression made of literals, such as 'a' || 'b' or map('k', 'v').
func Constant(e ast.Expr, _ Env) (*plan.Literal, error) { return nil, unsupported(e) }

func unsupported(n ast.Node) error {
	return diag.Errorf(n.Pos(), diag.Unsupported, "queries cannot be bound yet")
}
