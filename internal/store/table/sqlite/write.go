package sqlite

import (
	"context"
	"slices"

	"github.com/perdura/perdura/internal/store/table"
)

// Write implements table.Table. Once it has begun, it finishes even if ctx ends.
func (t *Table) Write(ctx context.Context, writes ...table.Write) error {
	if err := table.CheckWrites(writes); err != nil {
		return err
	}
	rows := make([]*row, len(writes))
	for i := range writes {
		rows[i] = rowOf(&writes[i])
	}
	return t.submit(ctx, &request{rows: rows, writes: writes})
}

// Purge implements table.Table. It works in parts, so that other writes do not wait for all of it.
func (t *Table) Purge(ctx context.Context, keys []table.Key) error {
	rows := make([]*row, len(keys))
	for i, key := range keys {
		if err := key.Check(); err != nil {
			return err
		}
		rows[i] = &row{key: encodeKey(key)}
	}
	for part := range slices.Chunk(rows, table.MaxWrites) {
		if err := t.submit(ctx, &request{rows: part}); err != nil {
			return err
		}
	}
	return nil
}

// commit checks the conditions of a group's requests in turn, and makes the rows of those that pass durable as one record.
// Only then can they be read. It returns the group with the requests that joined on the way.
func (t *Table) commit(group []*request) ([]*request, error) {
	if err := t.makeRoom(); err != nil {
		return group, err
	}
	t.committing.Lock()
	defer t.committing.Unlock()
	if t.closed.Load() {
		return group, errClosed
	}

	before := t.view.Load()
	after := &view{pending: before.next(), cache: before.cache}
	t.record = t.record[:0]
	for next := 0; next < len(group); next++ {
		if err := t.stage(after, group[next]); err != nil {
			return group, err
		}
		if next == len(group)-1 {
			group = t.queue.fill(group)
		}
	}
	if len(t.record) == 0 {
		return group, nil
	}
	if t.files != nil {
		if err := t.files.log.Append(t.record); err != nil {
			return group, err
		}
	}
	after.bytes += int64(len(t.record))
	t.view.Store(after)
	if after.bytes >= t.flushBytes {
		t.startFlush()
	}
	return group, nil
}

// stage adds a request's rows to the commit that is being made, or else gives the request its conflict.
func (t *Table) stage(after *view, r *request) error {
	for position := range r.writes {
		expect, get := r.writes[position].Expect, after.get
		if expect == table.Absent {
			get = after.getNew
		}
		current, err := get(context.Background(), t.checker, r.rows[position].key)
		if err != nil {
			return err
		}
		if current.version != expect {
			r.err = &table.ConflictError{Position: position, Current: current.item()}
			return nil
		}
	}
	for _, changed := range r.rows {
		after.put(changed)
		t.record = changed.appendTo(t.record)
	}
	return nil
}
