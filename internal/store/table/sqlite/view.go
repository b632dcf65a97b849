package sqlite

import (
	"context"
	"database/sql/driver"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/tidwall/btree"
)

const (
	cachedRows     = 512
	maxCachedBytes = 16 << 10
	cachedGaps     = 16 << 10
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
	// gaps maps keys that the database lacks to the next key that it has.
	gaps btree.Map[string, string]
}

func newView(rows pending) *view {
	cached, _ := lru.New[string, *row](cachedRows) // It refuses only a size below one.
	return &view{pending: rows, cache: &readCache{rows: cached}}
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

// getNew is get for a key that is likely to have no item. Only commits call it. Journals and ids
// grow at their ends, so one read of the next stored key answers for most new keys until the next flush.
func (v *view) getNew(ctx context.Context, conns pool, key string) (*row, error) {
	if r, found := v.rows.Get(key); found {
		return r, nil
	}
	if v.cache.isInGap(key) {
		return noRow, nil
	}
	next := separator
	err := conns.query(ctx, "SELECT key FROM items WHERE key >= ? ORDER BY key", func(values []driver.Value) bool {
		next = column[string](values, 0)
		return false
	}, key)
	if err != nil {
		return nil, err
	}
	if next == key {
		return v.get(ctx, conns, key)
	}
	if v.cache.gaps.Len() >= cachedGaps {
		v.cache.gaps.Clear()
	}
	v.cache.gaps.Set(key, next)
	return noRow, nil
}

var noRow = &row{}

func (c *readCache) isInGap(key string) (isIn bool) {
	c.gaps.Descend(key, func(_, end string) bool {
		isIn = key < end
		return false
	})
	return isIn
}
