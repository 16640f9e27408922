package library

import (
	"fmt"
	"strings"

	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/ducksql"
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/semistruct"
	"github.com/millrace-data/millrace/internal/sql/types"
)

func bindFromJSON(c *function.Call) (plan.Expr, error) {
	options, t, args, err := readerArguments(c)
	if err != nil {
		return nil, err
	}
	badKey := anyNestedType(t, func(t types.Type) bool { return t.Key != nil && t.Key.Kind != types.KindString })
	if !t.IsNested() && t.Kind != types.KindVariant || badKey {
		return nil, c.Errorf(function.TypeMismatch, "makes a struct, an array, a map with string keys or a VARIANT, not %s", t.Capitals())
	}
	callback := textCallback(function.UniqueCallbackName("from_json", function.TypeKey(t), options.String()), t, options.JSONReader(t))
	if err := options.Err(); err != nil {
		return nil, diag.At(c.Span, err)
	}
	sql := callback.Name + "($1)"
	if pattern, ok := options.CleanPattern(t); ok {
		sql = onText(fmt.Sprintf("CASE WHEN regexp_full_match(_text, %s) THEN json_transform(_text, %s) ELSE %s(_text) END",
			ducksql.String(pattern), ducksql.String(semistruct.Quote(ducksql.Type(t))), callback.Name))
	}
	return emitWithCallback(c, callback, sql, args...), nil
}

func displayFromJSON(name string, args []string) string {
	if len(args) > 1 && strings.HasPrefix(strings.ToUpper(args[1]), "MAP<") {
		return "entries"
	}
	return displayLeading(1)(name, args)
}

// readerArguments reads the arguments of from_json and from_csv: text, a schema and perhaps options.
func readerArguments(c *function.Call) (options *semistruct.Options, t types.Type, args []plan.Expr, err error) {
	if options, err = formatOptions(c, 2); err != nil {
		return nil, t, nil, err
	}
	text, ok := c.Session.Implicit(c.Args[0], types.String)
	if !ok {
		return nil, t, nil, c.Mismatch()
	}
	t, err = schemaArgument(c, 1)
	return options, t, append([]plan.Expr{text}, c.Args[1:]...), err
}
