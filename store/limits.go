package store

import (
	"context"
	"fmt"
)

// SetMaxEventBytes gives emit the size limit that REST has.
func (s *Store) SetMaxEventBytes(ctx context.Context, limit int) error {
	var current int
	if err := s.Work.QueryRow(ctx, `SELECT hooklog.max_event_bytes()`).Scan(&current); err != nil || current == limit {
		return err
	}
	_, err := s.Work.Exec(ctx, fmt.Sprintf(`
		SELECT pg_advisory_xact_lock(%d, %d);
		CREATE OR REPLACE FUNCTION hooklog.max_event_bytes() RETURNS integer LANGUAGE sql IMMUTABLE RETURN %d`,
		lockClass, schemaLock, limit))
	return err
}
