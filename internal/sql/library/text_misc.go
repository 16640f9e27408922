package library

import (
	"strings"
	"unicode/utf16"

	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/ducksql"
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/javatext"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

const (
	onlyCollation = "UTF8_BINARY"
	smallLetters  = "abcdefghijklmnopqrstuvwxyz"
	decimalDigits = "0123456789"
)

func textMiscEntries() []function.Entry {
	// Every second digit from the right counts as the sum of the digits of its double.
	const luhnSum = "list_sum(list_transform(string_split(reverse($1), ''), lambda _digit, _place:" +
		" ascii(CASE WHEN _place % 2 = 0 THEN translate(_digit, '" + decimalDigits + "', '0246813579') ELSE _digit END) - 48))"
	return []function.Entry{
		withOptional(1, []types.Value{"X", "x", "n", nil}, function.Entry{
			Names: []string{"mask"}, OnlyText: true, Usage: "str[, upperChar[, lowerChar[, digitChar[, otherChar]]]]", Bind: bindMask,
			Doc: "Hides capitals as X, small letters as x and digits as n, or as the given literals; NULL keeps a kind of character.",
		}),
		{Names: []string{"luhn_check"}, Usage: "str", Doc: "Whether the text is digits that pass the Luhn check. Unlike in Spark, only 0 to 9 are digits.",
			Signatures: onlyOverload(oneText, types.Boolean, "regexp_full_match($1, '[0-9]+') AND "+luhnSum+" % 10 = 0")},
		{Names: []string{"randstr"}, Usage: "length", Doc: "Random letters and digits. A seed is refused.", Volatility: plan.Random, Bind: bindRandomText},
		{Names: []string{"collate"}, Usage: "str, collation", Doc: "The text itself. Any collation but `" + onlyCollation + "` is refused.", Bind: bindCollate},
		{Names: []string{"collation"}, Usage: "str", Doc: "The name of the text's collation.",
			Signatures: onlyOverload(oneText, types.String, "'SYSTEM.BUILTIN."+onlyCollation+"'")},
	}
}

var exactMask = rowCallback("mask", function.Params(types.String, types.String, types.String, types.String, types.String), types.String,
	func(r textRow) (types.Value, error) {
		return javatext.Masks{Upper: r.text(1), Lower: r.text(2), Digit: r.text(3), Other: r.text(4)}.Mask(r.text(0)), nil
	})

func bindMask(c *function.Call) (plan.Expr, error) {
	var masks, quoted [4]string
	for i := range masks {
		if _, err := c.Constant(i + 1); err != nil {
			return nil, err
		}
		mask, known := knownText(c, i+1)
		if known && len(utf16.Encode([]rune(mask))) != 1 {
			return nil, c.Errorf(function.TypeMismatch, "needs one character as argument %d, and not '%s'", i+2, mask)
		}
		masks[i], quoted[i] = mask, ducksql.String(mask)
	}
	var ascii strings.Builder
	for code := range byte(0x80) {
		ascii.WriteByte(code)
	}
	masked := javatext.Masks{Upper: masks[0], Lower: masks[1], Digit: masks[2], Other: masks[3]}.Mask(ascii.String())
	quick := "translate(_text, " + ducksql.String(ascii.String()) + ", " + ducksql.String(masked) + ")"
	exact := exactMask.Name + "(_text, " + strings.Join(quoted[:], ", ") + ")"
	return c.Match(overload(exactMask.Params, types.String, onText(exceptWhen(quick, beyondASCII("_text"), exact)), exactMask))
}

func bindRandomText(c *function.Call) (plan.Expr, error) {
	if len(c.Args) == 2 {
		return nil, c.Errorf(diag.Unsupported, "cannot repeat Spark's sequence for a seed").WithHint("leave out the seed")
	}
	if err := c.Arity(1, 1); err != nil {
		return nil, err
	}
	if length, known := knownInt(c, 0); !known || length < 0 {
		return nil, c.Errorf(function.TypeMismatch, "needs a literal length that is not negative")
	}
	alphabet := ducksql.String(decimalDigits + smallLetters + strings.ToUpper(smallLetters))
	return c.Match(overload(function.Params(types.Int), types.String,
		"concat_ws('', list_transform(range($1), lambda _place: substring("+alphabet+", 1 + CAST(floor(random() * 62) AS INTEGER), 1)))"))
}

func bindCollate(c *function.Call) (plan.Expr, error) {
	name, _, err := literalFormat(c)
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(name, onlyCollation) {
		return nil, c.Errorf(diag.Unsupported, "supports only %s, and not %s", onlyCollation, name).WithHint("to ignore letter case, compare lower(…) of both sides")
	}
	return c.Match(overload(twoTexts, types.String, "$1"))
}
