package store

// On returns the ids of all of a runner's threads, parents first.
func (s *Store) On(runner string) ([]string, error) {
	return read(s, func(c *conn) ([]string, error) { return c.ThreadsOn(background, runner) })
}

// Busy returns the runner of each thread that has not settled.
func (s *Store) Busy() (map[string]string, error) {
	return read(s, func(c *conn) (map[string]string, error) {
		rows, err := c.LiveRunners(background)
		runners := map[string]string{}
		for _, row := range rows {
			runners[row.ID] = row.Runner
		}
		return runners, err
	})
}

// Needs reports whether one of a runner's threads names a blob.
func (s *Store) Needs(runner, blob string) (bool, error) {
	n, err := read(s, func(c *conn) (int64, error) { return c.BlobUsesOn(background, blob, runner) })
	return n > 0, err
}
