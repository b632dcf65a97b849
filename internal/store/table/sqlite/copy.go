package sqlite

import (
	"errors"
	"fmt"

	"github.com/perdura/perdura/internal/store/commitlog"
)

// IncompleteError reports a copy that has been made, but lacks the latest writes of its source.
type IncompleteError struct {
	Cause error
}

func (e *IncompleteError) Error() string {
	return "the copy lacks the latest writes, as " + e.Cause.Error()
}

// Copy writes the table at path, as it was at one moment during the call, to the new file target, and syncs that.
// The target needs no other file. Another process may be using the table, and is not held up.
// With an *IncompleteError, the target has the table as it was at an earlier moment.
func Copy(path, target string) error {
	lacking, err := copyTable(path, target)
	if err != nil {
		return fmt.Errorf("copy database %s: %w", path, err)
	}
	if lacking != nil {
		return lacking
	}
	return nil
}

func copyTable(path, target string) (lacking *IncompleteError, _ error) {
	// The log is read first. Whatever is overwritten in it by then has been flushed, and so is in the database.
	logged, err := readLog(path)
	if err != nil {
		return nil, err
	}
	source, err := connect(uriOf(path)+"?mode=ro", checkSchema)
	if err != nil {
		return nil, err
	}
	if target, err = createPrivately(target); err == nil {
		err = source.run("VACUUM INTO ?", target)
	}
	if err = errors.Join(err, source.close()); err != nil {
		return nil, err
	}
	copied, err := connect(uriOf(target))
	if err != nil {
		return nil, err
	}
	lacking, err = copied.absorb(logged)
	if err = errors.Join(err, copied.close()); err != nil || lacking == nil {
		return nil, err
	}

	// A log that is in use can seem damaged, when all that the copy lacks was written after the call began.
	again, err := readLog(path)
	if err != nil || !again.Equal(logged) {
		return nil, err
	}
	return lacking, nil
}

// absorb stores the records of its commit log that a database lacks, up to any gap, after which it needs no log.
func (c *conn) absorb(logged commitlog.Contents) (lacking *IncompleteError, _ error) {
	mark, err := c.readMark()
	switch {
	case err != nil:
		return nil, err
	case mark == nil && logged.Needed():
		return &IncompleteError{Cause: errNotTheLogsDatabase}, nil
	case mark == nil:
		return nil, nil
	}
	records, err := logged.Records(mark.id, mark.flushed)
	if err != nil {
		lacking = &IncompleteError{Cause: err}
	}
	missing, err := replay(mark.flushed, records)
	if err == nil {
		err = c.storeLogged(missing)
	}
	if err == nil {
		err = c.removeMark()
	}
	return lacking, err
}
