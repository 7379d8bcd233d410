package cloud

import "net/http"

// Divert hands the requests for S3 and Azure to a transport, in place of the network.
func (c *Client) Divert(to http.RoundTripper) { c.http.Transport = to }
