package index_test

import (
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

var (
	tableT   = enginetest.Named("t")
	onID     = tableT.With("on", "id")
	required = tableT.With("require_index", true)
)
