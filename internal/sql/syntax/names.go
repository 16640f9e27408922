package syntax

import (
	"slices"
	"strings"

	"github.com/millrace-data/millrace/internal/sql/ast"
)

// ident parses one name. Any word will do, keywords too.
func (p *parser) ident() ast.Ident {
	parts := p.nameParts()
	if len(parts) > 1 {
		panic(fail(syntaxError(parts.Pos(), "expected a name of one part here")))
	}
	return parts[0]
}

// name parses a dotted name. It stops before the dot of t.*.
func (p *parser) name() ast.Name {
	name := p.nameParts()
	for p.at(".") && !p.peek(1).is("*") {
		p.pos++
		name = append(name, p.nameParts()...)
	}
	return name
}

// objectName parses the name of a table or flow, where a keyword means that the name is missing.
func (p *parser) objectName(what string) ast.Name {
	if !p.peek(0).isName() || p.atStructure() {
		panic(fail(p.expected(what)))
	}
	return p.name()
}

func (p *parser) nameParts() ast.Name {
	start := p.pos
	if p.accept("IDENTIFIER", "(") {
		return p.computedName(start)
	}
	if !p.peek(0).isName() {
		problem := p.expected("a name")
		if p.peek(0).kind == stringToken {
			problem.Hint = "names are quoted with backticks; quotes make a string"
		}
		panic(fail(problem))
	}
	text := p.next().text
	return ast.Name{{Origin: p.since(start), Text: text}}
}

// computedName parses the rest of IDENTIFIER('a.' || :b).
func (p *parser) computedName(start int) ast.Name {
	argument := p.expr()
	p.expect(")")
	span := p.since(start).Span
	p.checkSize(argument, start)
	var text strings.Builder
	ast.Inspect(argument, func(node ast.Node) bool {
		if piece, ok := stringValue(node); ok {
			text.WriteString(piece)
		} else if !isConcatenation(node) {
			panic(fail(unsupported(node.Pos(), "IDENTIFIER takes strings and parameters, joined by || or concat")))
		}
		return true
	})
	tokens := lex(text.String())
	parts := dottedParts(tokens[:len(tokens)-1])
	if parts == nil {
		panic(fail(syntaxError(span, "IDENTIFIER is given text that is not a name").WithHint("put parts with special characters in backticks")))
	}
	return ast.NewName(span, parts...)
}

// dottedParts returns the parts of the name that the tokens spell, or nil.
func dottedParts(tokens []token) (parts []string) {
	for i, t := range tokens {
		switch {
		case i%2 == 0 && t.isName():
			parts = append(parts, t.text)
		case i%2 == 0 || !t.is(".") || i == len(tokens)-1:
			return nil
		}
	}
	return parts
}

func stringValue(node ast.Node) (string, bool) {
	literal, ok := node.(*ast.Literal)
	if !ok {
		return "", false
	}
	text, ok := literal.Value.(string)
	return text, ok
}

func isConcatenation(node ast.Node) bool {
	binary, ok := node.(*ast.Binary)
	return ok && binary.Op == ast.Concat || isCallOf(node, "concat")
}

func isCallOf(node ast.Node, function string) bool {
	call, ok := node.(*ast.Call)
	return ok && len(call.Name) == 1 && strings.EqualFold(call.Name[0].Text, function)
}

// alias parses [AS] name, or returns the zero Ident.
func (p *parser) alias() ast.Ident {
	if p.accept("AS") {
		if p.at("FROM") && p.atStructure() {
			panic(fail(p.expected("a name")))
		}
		return p.ident()
	}
	if !p.atBareAlias() {
		return ast.Ident{}
	}
	p.afterBareAlias = p.pos + 1
	return p.ident()
}

// quotedWords read as something else in some place where a name may stand.
var quotedWords = slices.Concat(clauseWords, structuralWords, infixWords, []string{
	"NULL", "TRUE", "FALSE", "NOT", "CASE", "END", "CAST", "TRY_CAST", "EXISTS", "INTERVAL", "DISTINCT", "ALL", "ANY", "SOME",
	"VALUES", "TABLE", "STREAM", "IDENTIFIER", "RECURSIVE", "OUTER", "ROLLUP", "CUBE", "UNBOUNDED", "CURRENT",
	"CURRENT_DATE", "CURRENT_TIMESTAMP", "CURRENT_USER", "BOTH", "LEADING", "TRAILING",
	"CONSTRAINT", "ONCE", "KEYS", "SNAPSHOT", "AUTO", "CATALOG", "SCHEMA", "DATABASE", "NAMESPACE",
})

// QuoteName joins the parts of a name with dots, in backticks where they need them.
func QuoteName(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = part
		if !isPlainWord(part) || slices.Contains(quotedWords, strings.ToUpper(part)) {
			quoted[i] = "`" + strings.ReplaceAll(part, "`", "``") + "`"
		}
	}
	return strings.Join(quoted, ".")
}

func isPlainWord(text string) bool {
	return text != "" && !isDigit(text[0]) && !strings.ContainsFunc(text, func(r rune) bool { return r > 'z' || !isWordRune(r) })
}
