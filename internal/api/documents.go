package api

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/perdura/perdura/internal/api/upkeep"
	"github.com/perdura/perdura/internal/base/exactjson"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/wire"
	"github.com/perdura/perdura/internal/workspace/library"
	"github.com/perdura/perdura/sdk/client"
)

const parallelDocumentViews = 16

type documentsInput struct {
	CollectionPath
	PageQuery
	Prefix string `query:"prefix" doc:"Only the ids that start with this."`
}

func (s *collectionService) listDocuments(ctx context.Context, in *documentsInput) (*reply[wire.DocumentPage[client.Document]], error) {
	found, err := s.find(ctx, in.Name)
	if err == nil {
		_, err = s.view(ctx, found)
	}
	if err != nil {
		return nil, err
	}
	documents, cursor, err := s.Library.Documents(ctx, in.Name, in.Prefix, in.Cursor, in.query().Limit)
	if err != nil {
		return nil, err
	}
	page := wire.DocumentPage[client.Document]{Documents: make([]client.Document, len(documents)), Cursor: cursor}
	var group errgroup.Group
	group.SetLimit(parallelDocumentViews)
	for i, document := range documents {
		group.Go(func() (err error) {
			page.Documents[i], err = s.viewDocument(ctx, in.Name, document)
			return err
		})
	}
	err = group.Wait()
	return replyWith(page, err)
}

func viewIndexed(d library.Document) client.Document {
	view := client.Document{
		ID: d.ID, Status: client.DocumentIndexed, Run: d.Indexed.Run,
		Chunks: d.Indexed.Chunks, Source: d.Indexed.Source, Metadata: json.RawMessage(d.Indexed.Metadata),
	}
	if d.Indexed.At != 0 {
		view.IndexedAt = d.Indexed.At.Time()
	}
	return view
}

// viewDocument takes the status of a change from its run.
func (s *collectionService) viewDocument(ctx context.Context, collection string, d library.Document) (client.Document, error) {
	view := viewIndexed(d)
	if d.Change.Run == "" {
		return view, nil
	}
	h, err := s.Engine.Get(ctx, d.Change.Run)
	gone := errors.Is(err, run.ErrNotFound)
	if err != nil && !gone {
		return view, err
	}
	if d.Indexed.Chunks > 0 && (gone || h.Status.Ended() && h.Changed < d.Indexed.At) {
		return view, nil
	}

	view.Status, view.Run = client.DocumentFailed, h.ID
	switch {
	case gone:
		view.Problem = "the run that was to index it is no longer kept"
	case h.Status == run.Paused:
		view.Status, view.Problem = client.DocumentPaused, h.Reason.Message
	case h.Status == run.Cancelled:
		view.Problem = "its run was cancelled"
	case h.Status == run.Failed && h.Error != nil:
		view.Problem = causeOf(h.Error.Message)
	case d.Change.Deletes:
		view.Status = client.DocumentDeleting
	case !h.Status.Ended():
		view.Status = client.DocumentIndexing
	default:
		// The run may have written the document since that was read.
		if now, err := s.Library.Document(ctx, collection, d.ID); err == nil && now.Indexed.Chunks > 0 {
			return viewIndexed(now), nil
		}
		view.Problem = "it has no text"
	}
	return view, nil
}

// causeOf returns the reason why a file is unreadable, without the step names before it. Other messages stay whole.
func causeOf(message string) string {
	if _, cause, found := strings.Cut(message, "unreadable: "); found {
		return cause
	}
	return message
}

type addDocumentInput struct {
	CollectionPath
	Body client.NewDocument
}

func (s *collectionService) addDocument(ctx context.Context, in *addDocumentInput) (*reply[client.Run], error) {
	document := in.Body
	noteAudit(ctx, "%.200s", document.ID)
	if err := s.checkTakesDocuments(ctx, in.Name); err != nil {
		return nil, err
	}
	if err := library.CheckID(document.ID); err != nil {
		return nil, err
	}
	// Reading scans is an option of the batch.
	document.ReadScans = false
	input, err := exactjson.Encode(map[string]any{"collection": in.Name, "documents": []any{document}, "read_scans": in.Body.ReadScans})
	if err != nil {
		return nil, err
	}
	h, _, err := s.start(ctx, "ingest", 0, run.CauseAPI, client.Request[json.RawMessage]{Input: input}, 0)
	if err != nil {
		return nil, err
	}
	before, err := s.Library.Expect(ctx, in.Name, document.ID, library.Change{Run: h.ID})
	if err == nil {
		_, err = upkeep.Cancel(ctx, s.Engine, before.Change.Run)
	}
	return replyWith(viewListedRun(*h), err)
}

func (s *collectionService) checkTakesDocuments(ctx context.Context, name string) error {
	found, err := s.find(ctx, name)
	if err != nil || found.DeletedBy == "" {
		return err
	}
	view, err := s.view(ctx, found)
	if err == nil && view.Run == found.DeletedBy {
		return run.Refuse(run.ErrConflict, "the collection %q is being deleted", name)
	}
	return err
}

type deleteDocumentInput struct {
	CollectionPath
	ID string `query:"id" required:"true"`
}

func (s *collectionService) deleteDocument(ctx context.Context, in *deleteDocumentInput) (*reply[client.Run], error) {
	noteAudit(ctx, "%.200s", in.ID)
	found, err := s.find(ctx, in.Name)
	// Until the survey has ended, the index may have documents that are not listed.
	if err == nil && (found.Surveyed || in.Name != library.Default) {
		_, err = s.Library.Document(ctx, in.Name, in.ID)
	}
	if err != nil {
		return nil, err
	}
	id := s.Library.NewRunID()
	before, err := s.Library.Expect(ctx, in.Name, in.ID, library.Change{Run: id, Deletes: true})
	if err != nil {
		return nil, err
	}
	h, err := s.startUpkeep(ctx, id, upkeep.Task{Collection: in.Name, Delete: true, Document: in.ID, After: before.Change.Run})
	return replyWith(viewRun(h), err)
}
