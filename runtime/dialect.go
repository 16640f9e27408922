package runtime

import (
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/ast"
	"github.com/millrace-data/millrace/internal/sql/googlesql"
	"github.com/millrace-data/millrace/internal/sql/syntax"
)

// QueryOption changes how a query's text is read. Without any, it is Databricks SQL.
type QueryOption func(*parser)

type parser func(*diag.Source) (ast.Statement, error)

// GoogleSQL reads a query in the dialect of Dataflow SQL, with the values of its @name or ?.
func GoogleSQL(parameters googlesql.Parameters) QueryOption {
	return func(parse *parser) {
		*parse = func(source *diag.Source) (ast.Statement, error) {
			values, err := parameters.Parse()
			if err != nil {
				return nil, err
			}
			return syntax.ParseGoogleQuery(source, values)
		}
	}
}

func parseQuery(sql string, parameters syntax.Parameters, options []QueryOption) (ast.Statement, error) {
	parse := parser(func(source *diag.Source) (ast.Statement, error) { return syntax.ParseStatement(source, parameters) })
	for _, option := range options {
		option(&parse)
	}
	return parse(&diag.Source{Name: "query", Text: sql})
}
