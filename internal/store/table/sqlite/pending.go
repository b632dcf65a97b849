package sqlite

import (
	"github.com/tidwall/btree"

	"github.com/perdura/perdura/internal/store/commitlog"
)

// A commit copies the nodes that it changes, so they are kept small.
const treeDegree = 8

// pending holds the rows that are committed and not yet in the database, deletions included.
// They hide the database's rows of the same keys. Once readers can see it, it does not change.
type pending struct {
	rows *btree.Map[string, *row]
	// commit is the number of the latest commit, and bytes the size of those that the database does not have.
	commit, bytes int64
}

func newPending() pending {
	return pending{rows: btree.NewMap[string, *row](treeDegree)}
}

// replay returns the rows of the records that follow a commit.
func replay(after int64, records []commitlog.Record) (pending, error) {
	p := newPending()
	p.commit = after
	for _, record := range records {
		p.commit = record.Number
		p.bytes += int64(len(record.Data))
		for rest := record.Data; len(rest) > 0; {
			r, remainder, err := cutRow(rest)
			if err != nil {
				return pending{}, err
			}
			p.put(r)
			rest = remainder
		}
	}
	return p, nil
}

// next returns a copy for the following commit to change. Calls must not overlap.
func (p pending) next() pending {
	p.rows = p.rows.Copy()
	p.commit++
	return p
}

func (p pending) put(r *row) {
	r.commit = p.commit
	p.rows.Set(r.key, r)
}

// without returns what is left once an earlier state has been flushed.
func (p pending) without(earlier pending) pending {
	left := newPending()
	left.commit, left.bytes = p.commit, p.bytes-earlier.bytes
	for key, r := range p.rows.Scan {
		if r.commit > earlier.commit {
			left.rows.Load(key, r)
		}
	}
	return left
}
