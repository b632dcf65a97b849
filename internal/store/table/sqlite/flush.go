package sqlite

import (
	"context"
	"fmt"
)

const (
	// defaultFlushBytes is the size of the pending commits at which a flush begins.
	defaultFlushBytes = 1 << 20
	// maxFlushesBehind is how many times that size may be pending before writes wait.
	maxFlushesBehind = 4
)

// startFlush flushes in the background, unless that is under way. After a failure the rows
// stay pending, and only makeRoom, Shrink and Close try again, since they can report why.
func (t *Table) startFlush() {
	if !t.flushFailed.Load() && t.flushing.TryLock() {
		go func() {
			defer t.flushing.Unlock()
			_ = t.flushLocked()
		}()
	}
}

// makeRoom bounds the memory of the pending rows, and the size of the commit log.
func (t *Table) makeRoom() error {
	isFull := func() bool { return t.view.Load().bytes >= maxFlushesBehind*t.flushBytes }
	if !isFull() {
		return nil
	}
	t.flushing.Lock()
	defer t.flushing.Unlock()
	if !isFull() {
		return nil
	}
	return t.flushLocked()
}

// flush moves all that has been committed into the database, in one transaction. Commits go on meanwhile.
func (t *Table) flush() error {
	t.flushing.Lock()
	defer t.flushing.Unlock()
	return t.flushLocked()
}

func (t *Table) flushLocked() error {
	flushed := t.view.Load().pending
	if flushed.rows.Len() == 0 {
		return nil
	}
	err := t.writer.use(context.Background(), func(c *conn) error {
		if t.files == nil {
			return c.transact(func() error { return c.store(flushed) })
		}
		t.boundWAL(c)
		return c.storeLogged(flushed)
	})
	if t.flushFailed.Store(err != nil); err != nil {
		return fmt.Errorf("flush: %w", err)
	}

	t.committing.Lock()
	defer t.committing.Unlock()
	t.view.Store(newView(t.view.Load().without(flushed)))
	if t.files != nil {
		t.files.log.Release(flushed.commit)
	}
	return nil
}
