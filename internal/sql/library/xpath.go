package library

import (
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/antchfx/xmlquery"
	"github.com/antchfx/xpath"

	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/convert"
	"github.com/millrace-data/millrace/internal/sql/ducksql"
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

const invalidXML diag.Code = "INVALID_XML"

func xpathFamily() Family {
	entry := func(result types.Type, doc string, names ...string) function.Entry {
		return function.Entry{Names: names, OnlyText: true, Usage: "xml, xpath", Doc: doc, Bind: bindXPath(result)}
	}
	return Family{Title: "XPath", Entries: []function.Entry{
		entry(types.Array(types.String), "The values of the text nodes and attributes that a constant XPath 1.0 expression selects, with NULL for an element. "+
			"Here and in its relatives, bad XML is an error, and so are an undeclared namespace prefix and an entity that a DOCTYPE defines.", "xpath"),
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
		if _, err := xpath.Compile(path); err != nil {
			return nil, c.Errorf(diag.Syntax, "cannot read the path '%s': %v", path, err)
		}
		callback := textCallback(function.UniqueCallbackName("xpath", result.String(), path), result,
			func(xml string) (types.Value, error) { return evaluateXPath(xml, path, result) })
		return emitWithCallback(c, callback, callback.Name+"(nullif($1, ''))", args...), nil
	}
}

func evaluateXPath(xml, path string, result types.Type) (types.Value, error) {
	document, err := parseXML(xml)
	if err != nil {
		return nil, err
	}
	switch result.Kind {
	case types.KindArray:
	case types.KindBoolean:
		path = "boolean(" + path + ")"
	default:
		path = "string(" + path + ")"
	}
	// A compiled expression holds the state of its evaluation, so threads cannot share one.
	expr, err := xpath.Compile(path)
	if err != nil {
		return nil, err
	}
	value := expr.Evaluate(xmlquery.CreateXPathNavigator(document))
	switch {
	case result.Kind == types.KindArray:
		return nodeValues(value, path)
	case result.IsNumeric():
		return xpathNumber(value.(string), result), nil
	default:
		return value, nil
	}
}

func parseXML(xml string) (*xmlquery.Node, error) {
	// The text is already decoded, whatever encoding it declares.
	asItIs := func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	document, err := xmlquery.ParseWithOptions(strings.NewReader(xml), xmlquery.ParserOptions{Decoder: &xmlquery.DecoderOptions{Strict: true, CharsetReader: asItIs}})
	if err != nil {
		return nil, diag.Errorf(diag.Span{}, invalidXML, "'%.200s' is not valid XML: %v", xml, err)
	}
	roots := 0
	for node := document.FirstChild; node != nil; node = node.NextSibling {
		if node.Type == xmlquery.ElementNode || node.Type == xmlquery.TextNode && strings.TrimSpace(node.Data) != "" {
			roots++
		}
	}
	if roots != 1 {
		return nil, diag.Errorf(diag.Span{}, invalidXML, "'%.200s' is not valid XML: it must have one root element", xml)
	}
	return document, nil
}

func nodeValues(value any, path string) (types.Value, error) {
	nodes, ok := value.(*xpath.NodeIterator)
	if !ok {
		return nil, diag.Errorf(diag.Span{}, function.TypeMismatch, "the path '%s' gives a value and not nodes; use xpath_string or xpath_double", path)
	}
	values := []types.Value{}
	for nodes.MoveNext() {
		if node := nodes.Current(); node.NodeType() == xpath.ElementNode || node.NodeType() == xpath.RootNode {
			values = append(values, nil)
		} else {
			values = append(values, node.Value())
		}
	}
	return values, nil
}

// xpathNumber reads a number as XPath 1.0 does, with no exponent or plus sign, and narrows it as Java does.
func xpathNumber(text string, result types.Type) types.Value {
	text = strings.TrimSpace(text)
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.Trim(text, "-.0123456789") != "" && !strings.HasSuffix(text, "Infinity") {
		number = math.NaN()
	}
	if result.IsFloating() {
		return number
	}
	bits := convert.Bits(result)
	return convert.Wrap(convert.Saturate(number, max(bits, 32)), bits)
}
