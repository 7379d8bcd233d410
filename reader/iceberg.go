package reader

import (
	"context"
	"path"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/table/iceberg"
)

// IcebergDocument is the metadata of an Iceberg table, as its catalog gives it.
type IcebergDocument = iceberg.Document

// LoadIceberg is a Loader for a table whose current metadata find returns.
func LoadIceberg(ctx context.Context, env *work.Env, find func(context.Context) (IcebergDocument, error), previous plan.State) (plan.State, error) {
	return iceberg.Load(ctx, env, find, readAlone, previous)
}

func icebergLoader(guessVersion bool) Loader {
	return func(ctx context.Context, env *work.Env, store storage.Store, previous plan.State) (plan.State, error) {
		return LoadIceberg(ctx, env, iceberg.InFolder(env, store, guessVersion, previous), previous)
	}
}

// InIcebergTable reports whether a file, given with its folder, is metadata that lies where its table keeps it.
func InIcebergTable(file string) bool {
	return iceberg.IsMetadataFile(file) && path.Base(path.Dir(file)) == iceberg.MetadataFolder
}

// readAlone is how Iceberg reads its delete files, and the keys that equality deletes are compared with.
// It runs while a split is resolved, which has reserved the memory.
func readAlone(ctx context.Context, env *work.Env, snapshot *plan.Snapshot, visit func(rows []uint32, values []*column.Vector) error) error {
	return New(env, snapshot).Visit(ctx, work.Task{}, column.Names(snapshot.Fields), nil, visit)
}
