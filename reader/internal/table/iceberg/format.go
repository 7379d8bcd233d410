package iceberg

import (
	"context"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// Format is Apache Iceberg.
var Format = table.Format{
	Name: "iceberg", Folder: metadataFolder, Detect: detect, Load: fromFolder(false), Guess: fromFolder(true), Origin: origin,
	IsDocument: isMetadataFile, LoadFile: fromFile, LoadDocument: loadDocument,
}

func fromFolder(guess bool) plan.Loader {
	return func(ctx context.Context, env *work.Env, store storage.Store, previous plan.State) (plan.State, error) {
		return load(ctx, env, inFolder(env, store, guess, previous), previous)
	}
}

func fromFile(name string) plan.Loader {
	return func(ctx context.Context, env *work.Env, store storage.Store, previous plan.State) (plan.State, error) {
		return load(ctx, env, inFile(store, name), previous)
	}
}

func loadDocument(ctx context.Context, env *work.Env, find func(context.Context) (plan.Document, error), previous plan.State) (plan.State, error) {
	return load(ctx, env, func(ctx context.Context) (d document, err error) {
		d.Document, err = find(ctx)
		return d, err
	}, previous)
}
