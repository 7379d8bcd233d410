package plain_test

import (
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

var (
	tableT   = enginetest.Named("t")
	required = tableT.With("require_index", true)
)
