package sqlite

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/perdura/perdura/internal/store/commitlog"
)

// Copy writes the table at path, as it was at one moment during the call, to the new file target, and syncs that.
// The target needs no other file. Another process may be using the table, and is not held up.
func Copy(path, target string) error {
	if err := copyTable(path, target); err != nil {
		return fmt.Errorf("copy database %s: %w", path, err)
	}
	return nil
}

func copyTable(path, target string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	// The log is read first. Whatever is overwritten in it by then has been flushed, and so is in the database.
	logged, err := commitlog.Read(path + logSuffix)
	if err != nil {
		return err
	}
	source, err := connect(uriOf(path)+"?mode=ro", checkSchema)
	if err != nil {
		return err
	}
	if target, err = createPrivately(target); err == nil {
		err = source.run("VACUUM INTO ?", target)
	}
	if err = errors.Join(err, source.close()); err != nil {
		return err
	}
	copied, err := connect(uriOf(target), func(c *conn) error { return c.absorb(logged) })
	if err != nil {
		return err
	}
	return copied.close()
}

// absorb stores the records of its commit log that a database lacks, up to any gap, after which it needs no log.
func (c *conn) absorb(logged commitlog.Contents) error {
	mark, err := c.readMark()
	if err != nil || mark == nil {
		return err
	}
	records, _ := logged.Records(mark.id, mark.flushed)
	missing, err := replay(mark.flushed, records)
	if err != nil {
		return err
	}
	if err := c.storeLogged(missing); err != nil {
		return err
	}
	return c.removeMark()
}
