package dynamo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"golang.org/x/sync/errgroup"

	"github.com/perdura/perdura/internal/base/backoff"
	"github.com/perdura/perdura/internal/store/table"
)

const (
	// maxBatchWrites is DynamoDB's limit for BatchWriteItem.
	maxBatchWrites   = 25
	purgeConcurrency = 4

	// A failed condition returns the stored item, which saves the caller a read.
	returnStored = types.ReturnValuesOnConditionCheckFailureAllOld
)

// errBusy marks a refusal that is worth repeating, and that the SDK does not repeat by itself.
var errBusy = errors.New("contended or throttled")

// Write implements [table.Table].
func (t *Table) Write(ctx context.Context, writes ...table.Write) error {
	if err := table.CheckWrites(writes); err != nil {
		return err
	}
	err := retryWhileBusy(ctx, func(ctx context.Context) error {
		if len(writes) == 1 {
			return t.writeOne(ctx, writes[0])
		}
		return t.transact(ctx, writes)
	})
	if err != nil {
		return fmt.Errorf("write to table %s: %w", t.name, err)
	}
	return nil
}

func (t *Table) writeOne(ctx context.Context, write table.Write) error {
	condition, values := expectVersion(write.Expect)
	var err error
	if write.Delete {
		_, err = t.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{
			TableName:                           &t.name,
			Key:                                 encodeKey(write.Item.Key),
			ConditionExpression:                 &condition,
			ExpressionAttributeValues:           values,
			ReturnValuesOnConditionCheckFailure: returnStored,
		})
	} else {
		_, err = t.client.PutItem(ctx, &dynamodb.PutItemInput{
			TableName:                           &t.name,
			Item:                                encodeItem(write.Item),
			ConditionExpression:                 &condition,
			ExpressionAttributeValues:           values,
			ReturnValuesOnConditionCheckFailure: returnStored,
		})
	}

	if failed, ok := errors.AsType[*types.ConditionalCheckFailedException](err); ok {
		return &table.ConflictError{Current: decodeItem(failed.Item)}
	}
	if _, ok := errors.AsType[*types.TransactionConflictException](err); ok {
		return heldError(write, err)
	}
	return err
}

// heldError is the error of a write whose item a transaction holds.
func heldError(write table.Write, cause error) error {
	if write.Hot {
		return table.ErrHeld
	}
	return fmt.Errorf("%w: %w", errBusy, cause)
}

func (t *Table) transact(ctx context.Context, writes []table.Write) error {
	items := make([]types.TransactWriteItem, len(writes))
	for position, write := range writes {
		items[position] = t.transactItem(write)
	}
	_, err := t.client.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: items})
	cancelled, ok := errors.AsType[*types.TransactionCanceledException](err)
	if !ok {
		return err
	}

	// The first reason decides: behind a busy item, a failed condition may not be the first to fail.
	for position, reason := range cancelled.CancellationReasons {
		switch aws.ToString(reason.Code) {
		case "None", "":
		case "ConditionalCheckFailed":
			return &table.ConflictError{Position: position, Current: decodeItem(reason.Item)}
		case "TransactionConflict":
			return heldError(writes[position], err)
		case "ThrottlingError", "ProvisionedThroughputExceeded":
			return fmt.Errorf("%w: %w", errBusy, err)
		default:
			return err
		}
	}
	return err
}

func (t *Table) transactItem(write table.Write) types.TransactWriteItem {
	condition, values := expectVersion(write.Expect)
	if write.Delete {
		return types.TransactWriteItem{Delete: &types.Delete{
			TableName:                           &t.name,
			Key:                                 encodeKey(write.Item.Key),
			ConditionExpression:                 &condition,
			ExpressionAttributeValues:           values,
			ReturnValuesOnConditionCheckFailure: returnStored,
		}}
	}
	return types.TransactWriteItem{Put: &types.Put{
		TableName:                           &t.name,
		Item:                                encodeItem(write.Item),
		ConditionExpression:                 &condition,
		ExpressionAttributeValues:           values,
		ReturnValuesOnConditionCheckFailure: returnStored,
	}}
}

func expectVersion(version table.Version) (condition string, values attributes) {
	if version == table.Absent {
		return "attribute_not_exists(" + primary.partition + ")", nil
	}
	return versionName + " = :v", attributes{":v": text(string(version))}
}

// Purge implements [table.Table].
func (t *Table) Purge(ctx context.Context, keys []table.Key) error {
	// DynamoDB refuses a batch that names a key twice.
	seen := make(map[table.Key]bool, len(keys))
	var deletes []types.WriteRequest
	for _, key := range keys {
		if err := key.Check(); err != nil {
			return err
		}
		if !seen[key] {
			seen[key] = true
			deletes = append(deletes, types.WriteRequest{DeleteRequest: &types.DeleteRequest{Key: encodeKey(key)}})
		}
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(purgeConcurrency)
	for batch := range slices.Chunk(deletes, maxBatchWrites) {
		group.Go(func() error { return t.writeBatch(ctx, batch) })
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("purge from table %s: %w", t.name, err)
	}
	return nil
}

func (t *Table) writeBatch(ctx context.Context, batch []types.WriteRequest) error {
	return retryWhileBusy(ctx, func(ctx context.Context) error {
		out, err := t.client.BatchWriteItem(ctx, &dynamodb.BatchWriteItemInput{
			RequestItems: map[string][]types.WriteRequest{t.name: batch},
		})
		if err != nil {
			return err
		}
		if batch = out.UnprocessedItems[t.name]; len(batch) > 0 {
			return fmt.Errorf("%w: %d items unprocessed", errBusy, len(batch))
		}
		return nil
	})
}

var busyBackoff = backoff.Policy{First: 4 * time.Millisecond, Max: 400 * time.Millisecond, Jitter: 3}

// retryWhileBusy repeats a call that fails with errBusy, with jitter, within callTimeout.
func retryWhileBusy(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	giveUpAt := time.Now().Add(callTimeout / 2)
	for try := 0; ; try++ {
		err := call(ctx)
		if !errors.Is(err, errBusy) || time.Now().After(giveUpAt) || backoff.Sleep(ctx, busyBackoff.Delay(try)) != nil {
			return err
		}
	}
}
