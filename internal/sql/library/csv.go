package library

import (
	"slices"

	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/semistruct"
	"github.com/millrace-data/millrace/internal/sql/types"
)

func csvFamily() Family {
	return Family{Title: "CSV", Entries: []function.Entry{
		{Names: []string{"from_csv"}, Usage: "line, schema[, options]", Bind: bindFromCSV, Display: displayLeading(1),
			Doc: "One line of CSV as a struct; what does not fit is NULL, or an error with mode FAILFAST. " +
				"A quoted field with a stray quote in it may keep other quotes and escape characters than in Spark. " +
				"Here and in to_csv, the options comment, lineSep, charToEscapeQuoteEscaping and unescapedQuoteHandling are refused."},
		{Names: []string{"to_csv"}, Usage: "struct[, options]", Doc: "A struct as one line of CSV.", Bind: bindToCSV, Display: displayLeading(1)},
		{Names: []string{"schema_of_csv"}, Usage: "line[, options]", Bind: bindSchemaOf((*semistruct.Options).SchemaOfCSV), Display: displayLeading(1),
			Doc: "The type of a constant line of CSV, as DDL. Options about dates and times are refused."},
	}}
}

func bindFromCSV(c *function.Call) (plan.Expr, error) {
	options, t, args, err := readerArguments(c)
	if err != nil {
		return nil, err
	}
	unfit := func(f types.Field) bool {
		return f.Type.IsNested() || f.Type.Contains(types.KindVariant, types.KindCalendarInterval)
	}
	if t.Kind != types.KindStruct || slices.ContainsFunc(t.Fields, unfit) {
		return nil, c.Errorf(invalidSchema, "makes a struct whose fields are not nested, not %s", t.Capitals())
	}
	callback := textCallback(function.UniqueCallbackName("from_csv", function.TypeKey(t), options.String()), t, options.CSVReader(t))
	if err := options.Err(); err != nil {
		return nil, diag.At(c.Span, err)
	}
	return emitWithCallback(c, callback, callback.Name+"($1)", args...), nil
}

func bindToCSV(c *function.Call) (plan.Expr, error) {
	options, err := formatOptions(c, 1)
	if err != nil {
		return nil, err
	}
	t := c.Args[0].Type()
	if t.Kind != types.KindStruct || t.Contains(types.KindVariant) || holdsEmptyStruct(t) {
		return nil, c.Mismatch()
	}
	write := options.CSVWriter(t)
	if err := options.Err(); err != nil {
		return nil, diag.At(c.Span, err)
	}
	callback := &plan.Callback{
		Name: function.UniqueCallbackName("to_csv", function.TypeKey(t), options.String()), Params: function.Params(t), Result: types.String,
		Func: func(args []types.Value) (types.Value, error) {
			if line := write(args[0].([]types.Value)); line != "" {
				return line, nil
			}
			return nil, nil // Spark's writer skips an empty line.
		},
	}
	return emitWithCallback(c, callback, callback.Name+"($1)", c.Args...), nil
}
