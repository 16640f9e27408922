package library

import (
	"slices"
	"strings"

	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/semistruct"
	"github.com/millrace-data/millrace/internal/sql/syntax"
	"github.com/millrace-data/millrace/internal/sql/types"
)

const invalidSchema diag.Code = "INVALID_SCHEMA"

// constantText returns the value of a string literal, or of several joined by || or concat.
func constantText(e plan.Expr) (string, bool) {
	switch e := e.(type) {
	case *plan.Literal:
		text, ok := e.Value.(string)
		return text, ok && e.T.Kind == types.KindString
	case *plan.Call:
		if e.Name == "concat" || e.Name == "||" {
			parts, ok := constantTexts(e.Args)
			return strings.Join(parts, ""), ok
		}
	}
	return "", false
}

func constantTexts(exprs []plan.Expr) (texts []string, ok bool) {
	texts = make([]string, len(exprs))
	for i, e := range exprs {
		if texts[i], ok = constantText(e); !ok {
			return nil, false
		}
	}
	return texts, true
}

// formatOptions checks that a call has some arguments and then perhaps map(name, value, ...), and reads that.
func formatOptions(c *function.Call, required int) (*semistruct.Options, error) {
	if err := c.Arity(required, required+1); err != nil {
		return nil, err
	}
	if len(c.Args) == required {
		return semistruct.NewOptions(nil, c.Session.Zone), nil
	}
	if call, ok := c.Args[required].(*plan.Call); ok && call.Name == "map" {
		if pairs, ok := constantTexts(call.Args); ok {
			return semistruct.NewOptions(pairs, c.Session.Zone), nil
		}
	}
	return nil, c.Errorf(semistruct.InvalidOptions, "needs its options as a map of constant strings").WithHint("write map('name', 'value', …)")
}

// schemaArgument reads a type, or a list of fields, from constant DDL.
func schemaArgument(c *function.Call, position int) (types.Type, error) {
	ddl, ok := constantText(c.Args[position])
	if !ok {
		return types.Null, c.Errorf(invalidSchema, "needs a constant string as argument %d, such as 'id INT, tags ARRAY<STRING>'", position+1)
	}
	t, err := syntax.ParseType(ddl)
	if err != nil {
		var fields types.Schema
		if fields, err = syntax.ParseSchema(ddl); err != nil {
			return t, diag.At(c.Span, err)
		}
		t = types.Struct(fields...)
	}
	if holdsEmptyStruct(t) || t.Contains(types.KindNull) {
		return t, c.Errorf(diag.Unsupported, "cannot make a value of type %s, which holds VOID or a struct with no fields", strings.ToUpper(t.String()))
	}
	return t, nil
}

// anyNestedType reports whether t, or a type within it, passes a test.
func anyNestedType(t types.Type, test func(types.Type) bool) bool {
	return test(t) || slices.ContainsFunc(nestedTypes(t), func(part types.Type) bool { return anyNestedType(part, test) })
}

func holdsEmptyStruct(t types.Type) bool {
	return anyNestedType(t, func(t types.Type) bool { return t.Kind == types.KindStruct && len(t.Fields) == 0 })
}

// bindSchemaOf infers a type now, so that the result can be another function's schema.
func bindSchemaOf(infer func(*semistruct.Options, string) (string, error)) func(*function.Call) (plan.Expr, error) {
	return func(c *function.Call) (plan.Expr, error) {
		options, err := formatOptions(c, 1)
		if err != nil {
			return nil, err
		}
		example, ok := constantText(c.Args[0])
		if !ok {
			return nil, c.Errorf(function.TypeMismatch, "needs a constant string as its example")
		}
		ddl, err := infer(options, example)
		if err != nil {
			return nil, diag.At(c.Span, err)
		}
		return plan.String(ddl), nil
	}
}
