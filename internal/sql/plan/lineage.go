package plan

// Origins returns the columns of scans and other leaves whose values reach
// some of a plan's output columns. Those that only filter, join or sort rows do not count.
func Origins(root Node, outputs ...*Column) map[*Column]bool {
	feeds := map[*Column][]*Column{}
	feed := func(items []Item) {
		for _, item := range items {
			feeds[item.Column] = append(feeds[item.Column], References(item.Expr)...)
			for _, subquery := range SubqueryPlans(item.Expr) {
				feeds[item.Column] = append(feeds[item.Column], subquery.Columns()...)
			}
		}
	}
	byPosition := func(columns []*Column, inputs []Node) {
		for _, input := range inputs {
			for i, column := range input.Columns() {
				feeds[columns[i]] = append(feeds[columns[i]], column)
			}
		}
	}
	for n := range Nodes(root) {
		switch n := n.(type) {
		case *Project:
			feed(n.Items)
		case *Window:
			feed(n.Items)
		case *Aggregate:
			feed(n.Keys)
			feed(n.Aggregates)
		case *Generate:
			feed([]Item{{n.Element, n.Array}})
		case *SetOp, *Recursive:
			byPosition(n.Columns(), Inputs(n))
		}
	}
	origins := map[*Column]bool{}
	for column := range preorder(outputs, func(c *Column) []*Column { return feeds[c] }) {
		if len(Without(feeds[column], column)) == 0 {
			origins[column] = true
		}
	}
	return origins
}

// Copies maps each column that a projection merely renames to the column that it renames.
func Copies(root Node) map[*Column]*Column {
	copies := map[*Column]*Column{}
	for n := range Nodes(root) {
		if project, ok := n.(*Project); ok {
			for _, item := range project.Items {
				if from, ok := item.Expr.(*Column); ok && from != item.Column {
					copies[item.Column] = from
				}
			}
		}
	}
	return copies
}
