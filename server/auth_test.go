package server

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	flightpb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	acl "github.com/lakeflight/lakeflight/internal/access"
	"github.com/lakeflight/lakeflight/internal/testkit/certs"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// account returns a user whose token is "secret-token-NAME" and whose password is "secret-password-NAME".
func account(name string, read, index []string) User {
	salt := make([]byte, 16)
	key, _ := pbkdf2.Key(sha256.New, "secret-password-"+name, salt, 1, sha256.Size)
	return User{
		Name: name, Read: read, Index: index, TokenHashes: []string{acl.HashToken("secret-token-" + name)},
		PasswordHash: fmt.Sprintf("pbkdf2-sha256:1:%x:%x", salt, sha256.Sum256(key)),
	}
}

var everything = []string{"*"}

func guarded(root string, users ...User) Config {
	return Config{Tables: []string{root}, NoBackgroundSync: true, Users: users}
}

func basicHeader(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// showing returns the peer with an authorization header on all its calls.
func (p *peer) showing(header string) *peer {
	with := *p
	with.Ctx = metadata.NewOutgoingContext(p.Ctx, metadata.Pairs("authorization", header))
	return &with
}

func (p *peer) as(user string) *peer { return p.showing("Bearer secret-token-" + user) }

// listenAgain gives the server one more listener, and returns its address.
func (p *peer) listenAgain(serve func(net.Listener) error) string {
	listener, address := p.network.listen(p.T)
	served := make(chan error, 1)
	go func() { served <- serve(listener) }()
	p.T.Cleanup(func() {
		p.stop()
		expect.NoError(p.T, <-served)
	})
	return address
}

// over returns the peer with a new TLS connection.
func (p *peer) over(config *tls.Config) *peer {
	conn, err := grpc.NewClient("passthrough:///"+p.listenAgain(p.server.Serve), grpc.WithNoProxy(), grpc.WithTransportCredentials(credentials.NewTLS(config)))
	expect.NoError(p.T, err)
	p.T.Cleanup(func() { _ = conn.Close() })
	with := *p
	with.use(flight.NewClientFromConn(conn, nil))
	return &with
}

// handshake calls as Java's client does, and returns the answer's authorization header.
func (p *peer) handshake() (string, error) {
	stream, err := p.Handshake(p.Ctx)
	expect.NoError(p.T, err)
	_ = stream.Send(&flight.HandshakeRequest{}) // if the call has ended, receiving says why
	expect.NoError(p.T, stream.CloseSend())
	if _, err := stream.Recv(); err != nil {
		return "", err
	}
	header, err := stream.Header()
	return strings.Join(header.Get("authorization"), ","), err
}

func TestEveryMethodNeedsCredentials(t *testing.T) {
	p := serveConfig(t, guarded(sample.NewFolder(t, 1).Dir, account("ann", nil, everything)))
	conn, err := grpc.NewClient("passthrough:///"+p.listenAgain(p.server.Serve), grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	expect.NoError(t, err)
	defer conn.Close()
	service := flightpb.FlightService_ServiceDesc
	var methods []string
	for _, method := range service.Methods {
		methods = append(methods, method.MethodName)
	}
	for _, method := range service.Streams {
		methods = append(methods, method.StreamName)
	}
	for _, method := range methods {
		for _, caller := range []*peer{p, p.as("bob"), p.showing(basicHeader("ann", "secret-wrong")), p.showing("secret-token-ann")} {
			// No message is sent: the refusal must not wait for one.
			stream, err := conn.NewStream(caller.Ctx, &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, "/"+service.ServiceName+"/"+method)
			expect.NoError(t, err)
			err = stream.RecvMsg(new(flight.Empty))
			if wantError(t, err, codes.Unauthenticated); strings.Contains(fmt.Sprint(err), "secret") {
				t.Errorf("%s: %v", method, err)
			}
		}
	}
	expect.Equal(t, "refusals in the log", strings.Count(p.log.String(), "code=UNAUTHENTICATED"), 4*len(methods))
	expect.Equal(t, "secrets in the log", strings.Count(p.log.String(), "secret"), 0)
}

func TestHandshakeGivesASessionThatWorksOnAReplica(t *testing.T) {
	f := sample.NewFolder(t, 1)
	config := guarded(f.Dir, account("ann", everything, nil))
	p, replica := serveConfig(t, config), serveConfig(t, config)
	password := basicHeader("ann", "secret-password-ann")
	session, err := p.showing(password).handshake()
	expect.NoError(t, err)
	ofGoClient, err := p.AuthenticateBasicToken(p.Ctx, "ann", "secret-password-ann")
	expect.NoError(t, err)
	outgoing, _ := metadata.FromOutgoingContext(ofGoClient)

	for _, header := range []string{password, "Bearer secret-token-ann", session, outgoing.Get("authorization")[0]} {
		ann := replica.showing(header)
		rows.Same(t, header, ann.Read(tableT).Rows, rows.Project(f.Rows, rows.Names(sample.Schema)...))
		wantError(t, ann.ActionError("create_index", onID), codes.PermissionDenied, `"ann"`)
		answer, err := ann.handshake()
		if expect.NoError(t, err); header != password {
			expect.Equal(t, "the answer to a token", answer, header)
		}
		if secret := strings.Fields(header)[1]; strings.Contains(p.log.String()+replica.log.String(), secret) {
			t.Errorf("the log holds %s", secret)
		}
	}
	wantError(t, serveConfig(t, guarded(f.Dir, account("bob", everything, nil))).showing(session).TryPlan(tableT), codes.Unauthenticated)
}

// Drivers shake hands whenever a user is set, and tools insist on one.
func TestServerWithoutUsersAcceptsAnyHandshake(t *testing.T) {
	p := serve(t, sample.NewFolder(t, 1).Dir)
	ctx, err := p.AuthenticateBasicToken(p.Ctx, "any", "thing")
	expect.NoError(t, err)
	_, err = p.GetSchema(ctx, command(tableT.String()))
	expect.NoError(t, err)
}

func TestMutualTLS(t *testing.T) {
	ours, theirs := certs.NewAuthority(t), certs.NewAuthority(t)
	own, worker := ours.Issue(t, "server"), User{Name: "worker", Certificates: []string{"worker.test"}, Read: everything}
	for _, c := range []struct {
		what                        string
		users                       []User
		optional                    bool
		known, unknown, token, bare codes.Code
	}{
		{"no users", nil, false, codes.OK, codes.OK, codes.Unavailable, codes.Unavailable},
		{"required", []User{worker, account("ann", everything, nil)}, false, codes.OK, codes.Unauthenticated, codes.Unavailable, codes.Unavailable},
		{"optional", []User{worker, account("ann", everything, nil)}, true, codes.OK, codes.Unauthenticated, codes.OK, codes.Unauthenticated},
	} {
		t.Run(c.what, func(t *testing.T) {
			config := guarded(sample.NewFolder(t, 1).Dir, c.users...)
			config.TLS = TLSFiles{Cert: own.CertFile, Key: own.KeyFile, ClientCA: ours.CertFile, ClientOptional: c.optional}
			p := serveConfig(t, config)
			wantError(t, p.over(ours.Trusting(ours.Issue(t, "worker.test"))).TryPlan(tableT), c.known)
			wantError(t, p.over(ours.Trusting(ours.Issue(t, "other"))).TryPlan(tableT), c.unknown)
			wantError(t, p.over(ours.Trusting()).as("ann").TryPlan(tableT), c.token)
			wantError(t, p.over(ours.Trusting()).TryPlan(tableT), c.bare)
			wantError(t, p.over(ours.Trusting(theirs.Issue(t, "worker.test"))).TryPlan(tableT), codes.Unavailable)
			wantError(t, p.as("ann").TryPlan(tableT), codes.Unavailable) // without TLS
		})
	}
}

func TestCertificatesAreReloaded(t *testing.T) {
	old, next := certs.NewAuthority(t), certs.NewAuthority(t)
	dir := t.TempDir()
	files := TLSFiles{Cert: filepath.Join(dir, "cert"), Key: filepath.Join(dir, "key"), ClientCA: filepath.Join(dir, "ca")}
	install := func(from, to string) {
		data, err := os.ReadFile(from)
		expect.NoError(t, err)
		tables.WriteFile(t, to, data)
	}
	first, second := old.Issue(t, "server"), next.Issue(t, "server")
	install(first.CertFile, files.Cert)
	install(first.KeyFile, files.Key)
	install(old.CertFile, files.ClientCA)
	p := serveConfig(t, Config{Tables: []string{sample.NewFolder(t, 1).Dir}, TLS: files})
	oldClient := old.Issue(t, "client")
	connected := p.over(old.Trusting(oldClient))
	expect.NoError(t, connected.TryPlan(tableT))

	install(second.CertFile, files.Cert)
	for range 2 {
		expect.NoError(t, p.over(old.Trusting(oldClient)).TryPlan(tableT))
	}
	expect.Equal(t, "complaints while the key does not match", strings.Count(p.log.String(), "cannot reload"), 1)

	install(second.KeyFile, files.Key)
	expect.NoError(t, p.over(next.Trusting(oldClient)).TryPlan(tableT))
	wantError(t, p.over(old.Trusting(oldClient)).TryPlan(tableT), codes.Unavailable, "certificate")

	install(next.CertFile, files.ClientCA)
	expect.NoError(t, p.over(next.Trusting(next.Issue(t, "client"))).TryPlan(tableT))
	wantError(t, p.over(next.Trusting(oldClient)).TryPlan(tableT), codes.Unavailable)
	expect.NoError(t, connected.TryPlan(tableT))
}

func TestBadAccessSettingsAreRefused(t *testing.T) {
	pair := certs.NewAuthority(t)
	key, err := os.ReadFile(pair.KeyFile)
	expect.NoError(t, err)
	for mention, config := range map[string]Config{
		"both --tls-cert and --tls-key": {TLS: TLSFiles{ClientCA: pair.CertFile}},
		"--tls-cert and --tls-key: ":    {TLS: TLSFiles{Cert: pair.KeyFile, Key: pair.CertFile}},
		"not its contents":              {TLS: TLSFiles{Cert: pair.CertFile, Key: string(key)}},
		"no PEM certificate":            {TLS: TLSFiles{Cert: pair.CertFile, Key: pair.KeyFile, ClientCA: pair.KeyFile}},
		"needs users":                   {TLS: TLSFiles{Cert: pair.CertFile, Key: pair.KeyFile, ClientCA: pair.CertFile, ClientOptional: true}},
		"needs --tls-client-ca":         {Users: []User{{Name: "ann", Certificates: []string{"ann"}}}},
		"not the password itself":       {Users: []User{{Name: "ann", PasswordHash: "PRIVATE"}}},
	} {
		config.IndexDir = t.TempDir()
		s, err := New(config)
		if err == nil {
			expect.NoError(t, s.Shutdown(context.Background()))
		}
		if text := fmt.Sprint(err); !strings.Contains(text, mention) || strings.Contains(text, "PRIVATE") {
			t.Errorf("got %v, want %q", err, mention)
		}
	}
}
