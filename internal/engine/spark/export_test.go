package spark

import "context"

// Expire has the server close the sessions, as it does those that are idle for long.
func (c *Cluster) Expire(ctx context.Context) {
	for _, id := range c.sessions {
		c.part(ctx, "ReleaseSession", caller(id, c.address.user))
	}
}
