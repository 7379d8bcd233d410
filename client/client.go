// Package client calls a lakeflight server: it looks up rows by key, reads tables and manages indexes.
//
// An error from a call keeps its gRPC code, which [google.golang.org/grpc/status.Code] returns.
// docs/protocol.md lists the codes and the meaning of each request field.
//
// A call whose server is lost is tried twice more, which behind a load balancer reaches another replica. That
// ends once a [Reader] has given a row: the error is then Unavailable, and the caller may start again.
package client

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

const defaultPort = "8815"

// Client is a connection to one server. It is safe for concurrent use.
type Client struct {
	conn   *grpc.ClientConn
	flight flight.FlightServiceClient
}

// Connect returns a client for the server at grpc://HOST:PORT, or grpc+tls://HOST:PORT for TLS with
// the system's roots. The scheme defaults to grpc and the port to 8815. The options, such as
// [WithToken], override Connect's own.
//
// Nothing is dialed until the first call, so only a malformed address fails here.
func Connect(address string, options ...grpc.DialOption) (*Client, error) {
	hostPort, transport, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	defaults := []grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		// One row may be larger than gRPC's default of 4 MiB.
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	}
	conn, err := grpc.NewClient("passthrough:///"+hostPort, append(defaults, options...)...)
	if err != nil {
		return nil, err
	}
	return &Client{conn: conn, flight: flight.NewFlightServiceClient(conn)}, nil
}

// Close ends the connection and every call that is still running.
func (c *Client) Close() error {
	return c.conn.Close()
}

func parseAddress(address string) (string, credentials.TransportCredentials, error) {
	full := address
	if !strings.Contains(address, "://") {
		full = "grpc://" + address
	}
	u, err := url.Parse(full)
	if err == nil && u.Hostname() != "" && u.User == nil && u.RawQuery == "" && strings.Trim(u.Path, "/") == "" {
		hostPort := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort))
		switch u.Scheme {
		case "grpc", "grpc+tcp":
			return hostPort, insecure.NewCredentials(), nil
		case "grpc+tls":
			return hostPort, credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12}), nil
		}
	}
	if strings.ContainsAny(address, "@?") { // either may come with a secret
		return "", nil, errors.New("a server address must be grpc://HOST:PORT or grpc+tls://HOST:PORT, with no credentials or query")
	}
	return "", nil, fmt.Errorf("server address %q must be grpc://HOST:PORT or grpc+tls://HOST:PORT", address)
}
