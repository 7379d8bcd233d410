package cloud

import (
	"context"
	"net"
	"net/http"
)

// Divert hands the requests for S3 and Azure to a transport, in place of the network.
func (c *Client) Divert(to http.RoundTripper) { c.http.Transport = to }

// DialWith makes all connections with a function, in place of the network.
func (c *Client) DialWith(dial func(context.Context) (net.Conn, error)) {
	c.transport.connections.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }
}
