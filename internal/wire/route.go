package wire

import (
	"fmt"
	"strings"
)

// RouteHeader is the header that a load balancer hashes on, so that each replica caches its own share of the
// tables. Servers ignore it.
const RouteHeader = "lakeflight-route"

// maxRouteBytes keeps the header within what balancers accept. The end of a name is kept, as it varies most.
const maxRouteBytes = 256

// Route returns the RouteHeader for a table's name. The Python client and the Presto plugin have the same
// function, and client/testkit/routes.json holds all three to the same values.
func Route(table string) string {
	var route strings.Builder
	for _, b := range []byte(table[max(len(table)-maxRouteBytes, 0):]) {
		switch {
		case 'A' <= b && b <= 'Z':
			route.WriteByte(b - 'A' + 'a')
		case 'a' <= b && b <= 'z', '0' <= b && b <= '9', b == '.', b == '_', b == '-', b == '~':
			route.WriteByte(b)
		default:
			fmt.Fprintf(&route, "%%%02X", b)
		}
	}
	return route.String()
}

// EndpointMetadata is the app_metadata of each endpoint of a read.
type EndpointMetadata struct {
	// Route is the RouteHeader to send with the endpoint's ticket.
	Route string `json:"route"`
}
