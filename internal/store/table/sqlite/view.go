package sqlite

import (
	"context"
	"database/sql/driver"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/perdura/perdura/internal/store/table"
)

const (
	cachedRows     = 512
	maxCachedBytes = 16 << 10
	// cachedPartitions is more than the commits between two flushes usually write to.
	cachedPartitions = 16 << 10
)

// view is the table after one commit: the pending rows, and beneath them the database.
// The database may have moved on, so a key that is not pending can show a later commit.
type view struct {
	pending
	cache *readCache
}

// readCache keeps what has been read from the database, such as the rights that every step checks.
// It is never stale: a write hides its key behind a pending row, and each flush begins a new cache.
type readCache struct {
	rows *lru.Cache[string, *row]
	// lastKeys has the highest key of each partition. Only commits use it.
	lastKeys map[string]string
}

func newView(rows pending) *view {
	cached, _ := lru.New[string, *row](cachedRows) // It refuses only a size below one.
	return &view{pending: rows, cache: &readCache{rows: cached, lastKeys: map[string]string{}}}
}

// get returns the row of a key, which may say that it has no item.
func (v *view) get(ctx context.Context, conns pool, key string) (*row, error) {
	if r, found := v.rows.Get(key); found {
		return r, nil
	}
	if r, found := v.cache.rows.Get(key); found {
		return r, nil
	}
	r := &row{key: key}
	err := conns.query(ctx, "SELECT "+rowColumns+" FROM items WHERE key = ?", func(values []driver.Value) bool {
		r = scanRow(values)
		return false
	}, key)
	if err == nil && len(r.data) <= maxCachedBytes {
		v.cache.rows.Add(key, r)
	}
	return r, err
}

// getForPut is get for a key that is likely to be new. A journal grows at its end,
// so one read of its last key answers for all the puts until the next flush.
func (v *view) getForPut(ctx context.Context, conns pool, key, partition string) (*row, error) {
	if r, found := v.rows.Get(key); found {
		return r, nil
	}
	lastKey, known := v.cache.lastKeys[partition]
	if !known {
		after, before := bounds(table.Range{Partition: partition})
		const query = "SELECT key FROM items WHERE key > ? AND key < ? ORDER BY key DESC"
		err := conns.query(ctx, query, func(values []driver.Value) bool {
			lastKey = column[string](values, 0)
			return false
		}, after, before)
		if err != nil {
			return nil, err
		}
		if len(v.cache.lastKeys) >= cachedPartitions {
			clear(v.cache.lastKeys)
		}
		v.cache.lastKeys[partition] = lastKey
	}
	if key > lastKey {
		return noRow, nil
	}
	return v.get(ctx, conns, key)
}

var noRow = &row{}
