package library

import (
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/ducksql"
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/semistruct"
	"github.com/millrace-data/millrace/internal/sql/types"
)

func xpathFamily() Family {
	entry := func(result types.Type, doc string, names ...string) function.Entry {
		return function.Entry{Names: names, OnlyText: true, Usage: "xml, xpath", Doc: doc, Bind: bindXPath(result)}
	}
	return Family{Title: "XPath", Entries: []function.Entry{
		entry(types.Array(types.String), "The values of the text nodes and attributes that a constant XPath 1.0 expression selects, with NULL for an element. "+
			"Here and in its relatives, names match whatever their prefix, and bad XML is an error. "+
			"Unlike in Spark, so is an entity that a DOCTYPE defines; name() omits the prefix; // also finds prefixed names and CDATA; and arithmetic reads 1e3 as a number.", "xpath"),
		entry(types.String, "The expression's value as text: that of the first node it selects.", "xpath_string"),
		entry(types.Boolean, "Whether the expression is true or selects a node.", "xpath_boolean"),
		entry(types.SmallInt, "The expression's value as a SMALLINT; 0 if it is no number.", "xpath_short"),
		entry(types.Int, "The expression's value as an INT; 0 if it is no number.", "xpath_int"),
		entry(types.BigInt, "The expression's value as a BIGINT; 0 if it is no number.", "xpath_long"),
		entry(types.Float, "The expression's value as a FLOAT; NaN if it is no number.", "xpath_float"),
		entry(types.Double, "The expression's value as a DOUBLE; NaN if it is no number.", "xpath_double", "xpath_number"),
	}}
}

func bindXPath(result types.Type) func(*function.Call) (plan.Expr, error) {
	return func(c *function.Call) (plan.Expr, error) {
		args, err := coerceExactly(c, types.String, types.String)
		if err != nil {
			return nil, err
		}
		if _, err := c.Constant(1); err != nil {
			return nil, err
		}
		path, _ := constantText(args[1])
		if path == "" {
			return c.Emit(result, ducksql.Literal(result, nil), args...), nil
		}
		evaluate, err := semistruct.XPathReader(path, result)
		if err != nil {
			return nil, diag.At(c.Span, err)
		}
		callback := textCallback(function.UniqueCallbackName("xpath", result.String(), path), result, evaluate)
		return emitWithCallback(c, callback, callback.Name+"(nullif($1, ''))", args...), nil
	}
}
