package server

import (
	"errors"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

func (p *peer) listFlights() (names []string, descriptors []*flight.FlightDescriptor) {
	p.T.Helper()
	stream, err := p.ListFlights(p.Ctx, &flight.Criteria{})
	expect.NoError(p.T, err)
	for {
		info, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return names, descriptors
		}
		expect.NoError(p.T, err)
		names, descriptors = append(names, strings.Join(info.FlightDescriptor.Path, ".")), append(descriptors, info.FlightDescriptor)
	}
}
