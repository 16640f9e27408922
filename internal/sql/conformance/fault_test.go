package conformance_test

import (
	"strings"
	"testing"
)

func TestFaultsNameTheValue(t *testing.T) {
	ours := newProduct(t)
	for _, c := range []struct{ expr, value, class, shown string }{
		{"x * x", "100Y", "ARITHMETIC_OVERFLOW", "100 * 100 does not fit TINYINT"},
		{"x * x", "1e20BD", "NUMERIC_VALUE_OUT_OF_RANGE", "100000000000000000000 * 100000000000000000000"},
		{"x / 0.01", "1e36BD", "NUMERIC_VALUE_OUT_OF_RANGE", "and 0.01 does not fit DECIMAL(38,6)"},
		{"7 / x", "0", "DIVIDE_BY_ZERO", "7.0"},
		{"7 % x", "0", "REMAINDER_BY_ZERO", "7"},
		{"int(x)", "'12 kg'", "CAST_INVALID_INPUT", "'12 kg'"},
		{"tinyint(x)", "300", "CAST_OVERFLOW", "300"},
		{"raise_error(x)", "'no such customer'", "USER_RAISED_EXCEPTION", "no such customer"},
	} {
		got := ours.ask(t.Context(), question{SQL: "SELECT " + c.expr + " FROM VALUES (" + c.value + ") t(x)", ANSI: true, Zone: "UTC"})
		if got.Phase != running || got.Class != c.class || !strings.Contains(got.message, c.shown) {
			t.Errorf("%s of %s: got %s, want %s with %q", c.expr, c.value, got, c.class, c.shown)
		}
	}
}
