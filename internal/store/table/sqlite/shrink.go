package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
)

const (
	// Free space below minFreeBytes, or below a quarter of the file, is left for the next writes.
	minFreeBytes = 4 << 20
	// pagesPerShrink bounds how long a flush waits for Shrink.
	pagesPerShrink = 2048
	// incrementalVacuum is the value of auto_vacuum with which a file can shrink a little at a time.
	incrementalVacuum = 2
)

// space describes the use of the file, in pages.
type space struct {
	pages, free, pageBytes int64
	incremental            bool
}

func (c *conn) space() (s space, err error) {
	const query = `SELECT page_count, freelist_count, page_size, auto_vacuum
		FROM pragma_page_count, pragma_freelist_count, pragma_page_size, pragma_auto_vacuum`
	err = c.query(query, func(row []driver.Value) bool {
		s = space{
			pages: column[int64](row, 0), free: column[int64](row, 1), pageBytes: column[int64](row, 2),
			incremental: column[int64](row, 3) == incrementalVacuum,
		}
		return false
	})
	return s, err
}

// Shrink flushes the pending rows, and gives the space of deleted items back to the file system, if there is much of it.
// It works in parts until ctx ends. A file that cannot shrink in parts is rewritten once, during which flushes wait.
func (t *Table) Shrink(ctx context.Context) error {
	if err := t.flush(); err != nil {
		return err
	}
	var s space
	err := t.writer.use(ctx, func(c *conn) (err error) {
		s, err = c.space()
		return err
	})
	if err != nil || t.files == nil || s.free*s.pageBytes < minFreeBytes || s.free < s.pages/4 {
		return err
	}
	if !s.incremental {
		return t.writer.use(ctx, t.rewrite)
	}
	for left := s.free; left > 0 && err == nil; left -= pagesPerShrink {
		err = t.writer.use(ctx, func(c *conn) error {
			t.boundWAL(c)
			// The statement frees one page for each row that it returns.
			return c.query(fmt.Sprintf("PRAGMA incremental_vacuum(%d)", pagesPerShrink), func([]driver.Value) bool { return true })
		})
	}
	if err != nil {
		return err
	}
	return t.writer.use(ctx, func(c *conn) error { return t.checkpoint(c, "PASSIVE") })
}

// rewrite copies the items into a file without free space, which from then on can shrink in parts.
func (t *Table) rewrite(c *conn) error {
	// The copy can be larger than the memory.
	err := c.run(fmt.Sprintf("PRAGMA temp_store = FILE; PRAGMA auto_vacuum = %d; VACUUM", incrementalVacuum))
	// The whole database has passed through the WAL.
	return errors.Join(err, c.run("PRAGMA temp_store = MEMORY"), t.checkpoint(c, "TRUNCATE"))
}
