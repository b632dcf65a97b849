package sqlite

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/perdura/perdura/internal/store/commitlog"
	"github.com/perdura/perdura/internal/store/table"
)

const stepsPerRun = 10

var headerData, stepData = make([]byte, 250), make([]byte, 150)

// writeRun makes the requests that the engine makes for one short run.
func writeRun(ctx context.Context, db *Table, number int64) error {
	id := fmt.Sprintf("%026d", number)
	header := table.Item{Key: table.Key{Partition: "r#" + id, Sort: "h"}, Data: headerData}
	header.Indexes = [table.IndexCount]table.Key{
		{Partition: "due#" + strconv.FormatInt(number%4, 10), Sort: "1800000000000#" + id},
		{Partition: "status#running", Sort: id},
		{Partition: "workflow#ingest", Sort: id},
	}
	start := table.Put(header, table.Absent)
	if err := db.Write(ctx, start); err != nil {
		return err
	}
	for step := range stepsPerRun {
		key := table.Key{Partition: "j#" + id, Sort: "000000000" + strconv.Itoa(step)}
		if err := db.Write(ctx, table.Put(table.Item{Key: key, Data: stepData}, table.Absent)); err != nil {
			return err
		}
	}
	header.Indexes[0].Sort = "1900000000000#" + id
	header.Indexes[1].Partition = "status#completed"
	if err := db.Write(ctx, table.Put(header, start.Item.Version)); err != nil {
		return err
	}
	_, err := db.Get(ctx, header.Key)
	return err
}

// BenchmarkRuns counts one operation for a whole run: twelve writes and a read.
func BenchmarkRuns(b *testing.B) {
	for _, writers := range []int{1, 8, 64} {
		b.Run(fmt.Sprint("writers=", writers), func(b *testing.B) {
			db := openTemp(b)
			var started atomic.Int64
			var running sync.WaitGroup
			b.ResetTimer()
			for range writers {
				running.Go(func() {
					for number := started.Add(1); number <= int64(b.N); number = started.Add(1) {
						if err := writeRun(b.Context(), db, number); err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			running.Wait()
			b.ReportMetric(float64(b.N*stepsPerRun)/b.Elapsed().Seconds(), "steps/s")
			b.ReportMetric(float64(db.view.Load().commit)/float64(b.N), "commits/op")
		})
	}
}

// BenchmarkChain counts one operation for one step of a single long run.
func BenchmarkChain(b *testing.B) {
	db := openTemp(b)
	for step := 1_000_000_000; b.Loop(); step++ {
		must(b, db.Write(b.Context(), create(strconv.Itoa(step), len(stepData))))
	}
}

// BenchmarkBareChain is the yardstick for BenchmarkChain: one record of the commit log, with nothing around it.
func BenchmarkBareChain(b *testing.B) {
	log, err := commitlog.Create(tempPath(b), 1)
	must(b, err)
	b.Cleanup(func() { must(b, log.Close()) })
	log.Reserve()
	for number := int64(1); b.Loop(); number++ {
		must(b, log.Append(stepData))
		log.Release(number)
	}
}

// BenchmarkReplay reads a journal of 10,000 steps.
func BenchmarkReplay(b *testing.B) {
	db := openTemp(b)
	for batch := range 100 {
		var writes []table.Write
		for step := range 100 {
			writes = append(writes, create(fmt.Sprintf("%08d%02d", batch, step), len(stepData)))
		}
		must(b, db.Write(b.Context(), writes...))
	}
	must(b, db.flush())
	for b.Loop() {
		for _, err := range table.Items(b.Context(), db, table.Range{Partition: partition}) {
			must(b, err)
		}
	}
}
