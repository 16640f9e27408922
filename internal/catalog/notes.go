package catalog

import (
	"context"
	"path"
)

// ReadNote returns a small record that is kept beside the pipeline's own, or the zero value if there is none.
func ReadNote[T any](ctx context.Context, c *Catalog, name string) (note T, err error) {
	stored, err := readRecord[T](ctx, c, c.noteFile(name))
	if stored != nil {
		note = *stored
	}
	return note, err
}

// SaveNote stores a note. It needs no lock, and the last to save wins.
func (c *Catalog) SaveNote(ctx context.Context, name string, note any) error {
	return c.writeRecord(ctx, c.noteFile(name), note)
}

func (c *Catalog) noteFile(name string) string {
	return path.Join(pipelineFolder(c.pipeline), name+".json")
}
