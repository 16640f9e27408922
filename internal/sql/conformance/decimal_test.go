package conformance_test

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestDecimalArithmetic compares with exact fractions over all pairs of types,
// since which rows DuckDB computes, and how, depends on both precisions and scales.
func TestDecimalArithmetic(t *testing.T) {
	ours := newProduct(t)
	rapid.Check(t, func(r *rapid.T) {
		a, b := drawDecimals(r), drawDecimals(r)
		q := question{Zone: "UTC", SQL: "SELECT a, b, a + b, a - b, a * b, a / b, a % b FROM VALUES " + a + " l(a), VALUES " + b + " r(b)"}
		got := ours.ask(t.Context(), q)
		if got.failed() {
			r.Fatalf("%s: %s", q.SQL, got)
		}
		for _, cells := range got.Rows {
			x, y := fractionOf(cells[0]), fractionOf(cells[1])
			for i, exact := range []*big.Rat{new(big.Rat).Add(x, y), new(big.Rat).Sub(x, y), new(big.Rat).Mul(x, y), quotientOf(x, y), remainderOf(x, y)} {
				column := got.Columns[i+2]
				value, want := fractionOf(cells[i+2]), roundedTo(r, column[1], exact)
				if (value == nil) != (want == nil) || value != nil && value.Cmp(want) != 0 {
					r.Fatalf("%s of %s and %s in %s: got %v, want %v", column, *cells[0], *cells[1], q.SQL, value, want)
				}
			}
		}
	})
}

// drawDecimals returns rows of one type, rich in the digits that make ties and carries.
func drawDecimals(r *rapid.T) string {
	precision := rapid.OneOf(rapid.IntRange(1, 38), rapid.SampledFrom([]int{9, 18, 19, 37, 38})).Draw(r, "precision")
	scale := rapid.IntRange(0, precision).Draw(r, "scale")
	digits := rapid.StringMatching(fmt.Sprintf(`-?(?:\d{1,%d}|9{1,%[1]d}|9{%[1]d}|[1258]0{0,%d})`, precision, precision-1))
	rows := rapid.SliceOfN(digits, 6, 6).Draw(r, "unscaled")
	for i, unscaled := range rows {
		rows[i] = fmt.Sprintf("(CAST('%se-%d' AS DECIMAL(%d,%[2]d)))", unscaled, scale, precision)
	}
	return strings.Join(rows, ", ")
}

func fractionOf(cell *string) *big.Rat {
	if cell == nil {
		return nil
	}
	fraction, _ := new(big.Rat).SetString(*cell)
	return fraction
}

func quotientOf(x, y *big.Rat) *big.Rat {
	if y.Sign() == 0 {
		return nil
	}
	return new(big.Rat).Quo(x, y)
}

func remainderOf(x, y *big.Rat) *big.Rat {
	quotient := quotientOf(x, y)
	if quotient == nil {
		return nil
	}
	whole := new(big.Rat).SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
	return whole.Sub(x, whole.Mul(whole, y))
}

// roundedTo rounds a half away from zero, and returns nil for a number that the type cannot hold.
func roundedTo(r *rapid.T, typeName string, exact *big.Rat) *big.Rat {
	var precision, scale int
	if _, err := fmt.Sscanf(typeName, "decimal(%d,%d)", &precision, &scale); err != nil {
		r.Fatal(err)
	}
	if exact == nil {
		return nil
	}
	text := exact.FloatString(scale)
	if whole, _, _ := strings.Cut(text, "."); len(strings.TrimLeft(whole, "-0")) > precision-scale {
		return nil
	}
	return fractionOf(&text)
}
