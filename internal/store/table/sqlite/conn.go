package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"

	modernc "modernc.org/sqlite"
)

// settings apply to every connection, since the last one to close checkpoints the log.
// Only macOS heeds fullfsync; without it, a sync there stops at the drive's cache.
const settings = `
PRAGMA busy_timeout = 5000;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA temp_store = MEMORY;
`

// conn is one of the driver's own connections, without the locks and conversions of database/sql.
// It serves one goroutine at a time. Its statements take no context: each is short.
type conn struct {
	driver     driver.Conn
	statements map[string]statement
	args       []driver.NamedValue
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// connect opens a connection and runs each set-up step on it.
func connect(uri string, setUp ...func(*conn) error) (*conn, error) {
	opened, err := new(modernc.Driver).Open(uri)
	if err != nil {
		return nil, err
	}
	c := &conn{driver: opened, statements: map[string]statement{}}
	err = c.run(settings)
	for _, step := range setUp {
		if err == nil {
			err = step(c)
		}
	}
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *conn) close() error {
	var errs []error
	for _, prepared := range c.statements {
		errs = append(errs, prepared.Close())
	}
	return errors.Join(append(errs, c.driver.Close())...)
}

// prepare compiles each distinct text once.
func (c *conn) prepare(text string) (statement, error) {
	if prepared, ok := c.statements[text]; ok {
		return prepared, nil
	}
	compiled, err := c.driver.Prepare(text)
	if err != nil {
		return nil, err
	}
	prepared, ok := compiled.(statement)
	if !ok {
		return nil, errors.Join(fmt.Errorf("the driver's statement is a %T", compiled), compiled.Close())
	}
	c.statements[text] = prepared
	return prepared, nil
}

func (c *conn) bind(values []driver.Value) []driver.NamedValue {
	c.args = c.args[:0]
	for i, value := range values {
		c.args = append(c.args, driver.NamedValue{Ordinal: i + 1, Value: value})
	}
	return c.args
}

// run executes statements that return no rows.
func (c *conn) run(text string, args ...driver.Value) error {
	prepared, err := c.prepare(text)
	if err == nil {
		_, err = prepared.ExecContext(context.Background(), c.bind(args))
	}
	return err
}

// transact commits all that a function changes, or nothing.
func (c *conn) transact(change func() error) error {
	err := c.run("BEGIN IMMEDIATE")
	if err == nil {
		err = change()
	}
	if err == nil {
		err = c.run("COMMIT")
	}
	if err != nil {
		// After most errors SQLite has rolled back by itself, and refuses to do so again.
		_ = c.run("ROLLBACK")
	}
	return err
}

// query passes rows to visit until it returns false. The row is reused, but its values are not.
func (c *conn) query(text string, visit func(row []driver.Value) bool, args ...driver.Value) error {
	prepared, err := c.prepare(text)
	if err != nil {
		return err
	}
	rows, err := prepared.QueryContext(context.Background(), c.bind(args))
	if err != nil {
		return err
	}
	row := make([]driver.Value, len(rows.Columns()))
	for {
		err := rows.Next(row)
		if errors.Is(err, io.EOF) || err == nil && !visit(row) {
			return rows.Close()
		}
		if err != nil {
			return errors.Join(err, rows.Close())
		}
	}
}
