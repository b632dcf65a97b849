package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
)

var errClosed = errors.New("the database is closed")

// pool lends out a fixed set of connections.
type pool chan *conn

func newPool(conns ...*conn) pool {
	p := make(pool, len(conns))
	p.release(conns...)
	return p
}

// acquire waits for a connection. The caller releases it.
func (p pool) acquire(ctx context.Context) (*conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case c, open := <-p:
		if !open {
			return nil, errClosed
		}
		return c, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// use lends a connection to a function.
func (p pool) use(ctx context.Context, borrower func(*conn) error) error {
	c, err := p.acquire(ctx)
	if err != nil {
		return err
	}
	defer p.release(c)
	return borrower(c)
}

// query is conn.query on any of the connections.
func (p pool) query(ctx context.Context, text string, visit func(values []driver.Value) bool, args ...driver.Value) error {
	return p.use(ctx, func(c *conn) error { return c.query(text, visit, args...) })
}

// acquireAll waits for every connection of an open pool. Two calls at once would deadlock.
func (p pool) acquireAll() []*conn {
	conns := make([]*conn, cap(p))
	for i := range conns {
		conns[i] = <-p
	}
	return conns
}

func (p pool) release(conns ...*conn) {
	for _, c := range conns {
		p <- c
	}
}

func (p pool) close() error {
	conns := p.acquireAll()
	close(p)
	return closeAll(conns)
}

func closeAll(conns []*conn) error {
	var errs []error
	for _, c := range conns {
		errs = append(errs, c.close())
	}
	return errors.Join(errs...)
}
