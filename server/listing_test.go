package server

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
)

func (p *peer) listingError() error {
	stream, err := p.ListFlights(p.ctx, &flight.Criteria{})
	for err == nil {
		_, err = stream.Recv()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func TestListingWithAFolderThatFailsIsAnError(t *testing.T) {
	mock, root := newMockLake(t)
	for _, table := range []string{"hr/pay", "sales/orders"} {
		writeItems(t, root, table+"/0.parquet", 0, 1)
	}
	config := guarded("s3://lake/root", account("ann", []string{"sales.*"}, nil), account("root", nil, everything))
	config.StorageRetries, config.MaxStaleness = -1, time.Hour
	for _, failing := range []string{"root/", "root/hr/", "root/hr/pay/"} {
		mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			if r.FormValue("prefix") == failing {
				buckets.Refuse(w, r, http.StatusInternalServerError, "InternalError")
			} else {
				serve(w, r)
			}
		})
		p := serveConfig(t, config)
		wantError(t, p.as("root").listingError(), codes.Unavailable, failing)
		wantError(t, p.as("root").tryPlan(named("hr.pay")), codes.Unavailable, failing)
		if strings.Contains(failing, "hr") {
			equal(t, "the tables of a user with no grant there", p.as("ann").listed(), []string{"sales.orders"})
		}
		mock.Intercept(nil)
		equal(t, "tables", p.as("root").listed(), []string{"hr.pay", "sales.orders"})
	}
}
