package library

import (
	"fmt"

	"github.com/millrace-data/millrace/internal/sql/ducksql"
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

func arraySearchEntries() []function.Entry {
	return []function.Entry{
		{Names: []string{"array_contains"}, Usage: "array, value", Bind: onArray(bindArrayContains),
			Doc: "Whether the array holds the value; NULL if it does not, but holds a NULL."},
		{Names: []string{"array_position"}, Usage: "array, value", Bind: onArray(bindArrayPosition),
			Doc: "The value's first position, from 1, or 0 if it is absent."},
		{Names: []string{"array_remove"}, Usage: "array, value", Doc: "The array without the elements that equal the value.", Bind: onArray(bindArrayRemove)},
		{Names: []string{"arrays_overlap"}, Usage: "a, b", Bind: onArray(bindArraysOverlap),
			Doc: "Whether the arrays share a value; NULL if they do not, neither is empty and one holds a NULL."},
		{Names: []string{"array_distinct"}, Usage: "array", Doc: "The first of each value, in order.", Bind: onArray(bindArrayDistinct)},
		{Names: []string{"array_union"}, Usage: "a, b", Doc: "The distinct values of a, then those that only b holds.",
			Bind: bindArraySet(func(elem types.Type) string { return firstOccurrences(elem, "xs || ys", "0") })},
		{Names: []string{"array_except"}, Usage: "a, b", Doc: "The distinct values of a that b lacks, in order.",
			Bind: bindArraySet(func(elem types.Type) string { return arrayExcept(elem, "ys") })},
		{Names: []string{"array_intersect"}, Usage: "a, b", Doc: "The distinct values of a that b holds too, in order.",
			Bind: bindArraySet(func(elem types.Type) string {
				return function.Let("unshared", arrayExcept(elem, "ys"), arrayExcept(elem, "unshared"))
			})},
	}
}

func holdsNull(list string) string { return "(list_position(" + list + ", NULL) IS NOT NULL)" }

// soughtElement returns the type in which the elements of an array meet the second argument.
func soughtElement(c *function.Call, array types.Type) (types.Type, error) {
	elem, err := addedElement(c, array, 2)
	if err != nil {
		return elem, err
	}
	return elem, requireOrder(c, elem)
}

// memberType returns the type in which members are compared with the second argument, which must have a type.
func memberType(c *function.Call, member types.Type) (types.Type, error) {
	if err := c.Arity(2, 2); err != nil {
		return member, err
	}
	if c.Args[1].Type().Kind == types.KindNull {
		return member, c.Mismatch()
	}
	common, err := widerElement(c, member, c.Args[1].Type())
	if err != nil {
		return common, err
	}
	return common, requireOrder(c, common)
}

func bindArrayContains(c *function.Call, t types.Type) (plan.Expr, error) {
	elem, err := memberType(c, *t.Elem)
	if err != nil {
		return nil, err
	}
	contains := namingArgs("xs, x", "list_contains(xs, x) OR nullif("+holdsNull("xs")+", true)")
	return emitWidened(c, types.Boolean, contains, types.Array(elem), elem)
}

func bindArrayPosition(c *function.Call, t types.Type) (plan.Expr, error) {
	elem, err := soughtElement(c, t)
	if err != nil {
		return nil, err
	}
	const position = "CASE WHEN xs IS NOT NULL AND x IS NOT NULL THEN CAST(coalesce(list_position(xs, x), 0) AS BIGINT) END"
	return emitWidened(c, types.BigInt, namingArgs("xs, x", position), types.Array(elem), elem)
}

func bindArrayRemove(c *function.Call, t types.Type) (plan.Expr, error) {
	elem, err := soughtElement(c, t)
	if err != nil {
		return nil, err
	}
	const rest = "CASE WHEN unwanted IS NOT NULL THEN list_filter(xs, lambda x: x IS DISTINCT FROM unwanted) END"
	return emitWidened(c, types.Array(elem), namingArgs("xs, unwanted", rest), types.Array(elem), elem)
}

// comparedArrays returns the type in which two array arguments are compared.
func comparedArrays(c *function.Call, first types.Type) (types.Type, error) {
	second, err := collectionType(c, 1, types.KindArray)
	if err != nil {
		return first, err
	}
	elem, err := tightestElement(c, *first.Elem, *second.Elem)
	if err != nil {
		return first, err
	}
	return types.Array(elem), requireOrder(c, elem)
}

func bindArraysOverlap(c *function.Call, first types.Type) (plan.Expr, error) {
	t, err := comparedArrays(c, first)
	if err != nil {
		return nil, err
	}
	unknown := fmt.Sprintf("len(xs) > 0 AND len(ys) > 0 AND (%s OR %s)", holdsNull("xs"), holdsNull("ys"))
	return emitWidened(c, types.Boolean, namingArgs("xs, ys", "list_has_any(xs, ys) OR nullif("+unknown+", true)"), t, t)
}

func bindArrayDistinct(c *function.Call, t types.Type) (plan.Expr, error) {
	if err := requireOrder(c, t); err != nil {
		return nil, err
	}
	return emitCoerced(c, t, firstOccurrences(*t.Elem, "$1", "0"), t)
}

func bindArraySet(combine func(elem types.Type) string) func(*function.Call) (plan.Expr, error) {
	return onArray(func(c *function.Call, first types.Type) (plan.Expr, error) {
		t, err := comparedArrays(c, first)
		if err != nil {
			return nil, err
		}
		return emitWidened(c, t, namingArgs("xs, ys", ducksql.Cast(combine(*t.Elem), t)), t, t)
	})
}

func arrayExcept(elem types.Type, unwanted string) string {
	return firstOccurrences(elem, unwanted+" || xs", "len("+unwanted+")")
}

// longestSearchedArray is the length past which sorting finds repeats sooner than searching does.
const longestSearchedArray = 200

// firstOccurrences returns SQL for the elements of list, past the first skip, that equal no earlier one.
func firstOccurrences(elem types.Type, list, skip string) string {
	keys := "vs"
	if elem.IsFloating() {
		// Spark's array functions hold 0.0 and -0.0 apart.
		keys = "list_transform(vs, lambda v: row(v, v = 0 AND signbit(v)))"
	}
	bySearch := "list_filter(vs, lambda v, i: i > " + skip + " AND list_position(ks, ks[i]) = i)"
	firsts := "list_filter(sorted, lambda e, i: e.idx > " + skip + " AND (i = 1 OR e.k IS DISTINCT FROM (sorted[i - 1]).k))"
	bySort := function.Let("sorted", "list_sort(list_transform(ks, lambda k, i: {'k': k, 'idx': i}))",
		"list_select(vs, list_sort(list_transform("+firsts+", lambda e: e.idx)))")
	return function.Let("vs", list, function.Let("ks", keys,
		fmt.Sprintf("CASE WHEN len(vs) > %d THEN %s ELSE %s END", longestSearchedArray, bySort, bySearch)))
}
