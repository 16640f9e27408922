package cdc

// With ranges this small, a few dozen rows exercise the layout of a large table.
func init() { rangeRows = 3 }
