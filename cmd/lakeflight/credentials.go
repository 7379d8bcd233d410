package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/lakeflight/lakeflight/client"
	"github.com/lakeflight/lakeflight/internal/access"
)

const (
	tokenVariable    = "LAKEFLIGHT_TOKEN"
	passwordVariable = "LAKEFLIGHT_PASSWORD"
)

// credentialFlags say who calls a server, and which servers to trust. None takes a secret itself,
// since other users can see arguments.
type credentialFlags struct {
	tokenFile, user, passwordFile string
	ca, cert, key                 string
}

func (f *credentialFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.tokenFile, "token-file", "", "`file` with a bearer token for the server (default: $"+tokenVariable+")")
	flags.StringVar(&f.user, "user", "", "`name` to give the server, with a password")
	flags.StringVar(&f.passwordFile, "password-file", "", "`file` with the password of --user (default: $"+passwordVariable+", else a prompt)")
	flags.StringVar(&f.ca, "tls-ca", "", "PEM `file` of the authorities to trust (default: the system's)")
	flags.StringVar(&f.cert, "tls-cert", "", "PEM `file` with a client certificate")
	flags.StringVar(&f.key, "tls-key", "", "PEM `file` with the key of --tls-cert")
}

func (f *credentialFlags) dialOptions(address string) ([]grpc.DialOption, error) {
	ownTLS := f.ca != "" || f.cert != ""
	switch {
	case f.tokenFile != "" && f.user != "":
		return nil, usagef("give --token-file or --user, not both")
	case f.passwordFile != "" && f.user == "":
		return nil, usagef("--password-file needs --user")
	case strings.Contains(f.user, ":"):
		return nil, usagef("--user takes the name alone; the password comes from --password-file or $%s", passwordVariable)
	case (f.cert == "") != (f.key == ""):
		return nil, usagef("give both --tls-cert and --tls-key")
	case ownTLS && !strings.HasPrefix(address, "grpc+tls://"):
		return nil, usagef("--tls-ca and --tls-cert need a --server that starts with grpc+tls://")
	}
	caller, err := f.caller()
	if err != nil || !ownTLS {
		return []grpc.DialOption{caller}, err
	}
	config, err := f.tlsConfig()
	return []grpc.DialOption{caller, client.WithTLS(config)}, err
}

func (f *credentialFlags) caller() (grpc.DialOption, error) {
	if f.user == "" {
		token, err := findSecret("--token-file", f.tokenFile, tokenVariable)
		if token = strings.TrimSpace(token); token == "" {
			return grpc.EmptyDialOption{}, err
		}
		return client.WithToken(token), checkToken(token)
	}
	password, err := findSecret("--password-file", f.passwordFile, passwordVariable)
	if err == nil && password == "" {
		if !isTerminal(os.Stdin) {
			return nil, usagef("--user needs --password-file or $%s", passwordVariable)
		}
		password, err = askSecret("Password")
	}
	return client.WithPassword(f.user, password), err
}

func (f *credentialFlags) tlsConfig() (*tls.Config, error) {
	authorities, caErr := access.ReadPEM("--tls-ca", f.ca)
	cert, certErr := access.ReadPEM("--tls-cert", f.cert)
	key, keyErr := access.ReadPEM("--tls-key", f.key)
	if err := cmp.Or(caErr, certErr, keyErr); err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if f.ca != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.New("--tls-ca holds no PEM certificate")
		}
	}
	if f.cert != "" {
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
