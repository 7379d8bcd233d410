package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxSecretBytes = 4 << 10

// askSecret reads standard input, with a prompt and no echo if that is a terminal.
func askSecret(prompt string) (string, error) {
	if !isTerminal(os.Stdin) {
		return readSecret("standard input", os.Stdin)
	}
	fmt.Fprint(os.Stderr, prompt, ": ")
	defer fmt.Fprintln(os.Stderr)
	text, err := term.ReadPassword(int(os.Stdin.Fd()))
	if err != nil {
		return "", err
	}
	return readSecret("the answer", bytes.NewReader(text))
}

// readSecret returns the one line of a file.
func readSecret(source string, file io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSecretBytes+1))
	secret := strings.TrimRight(string(data), "\r\n")
	switch {
	case err != nil:
		return "", err
	case secret == "":
		return "", fmt.Errorf("%s is empty", source)
	case len(data) > maxSecretBytes || strings.ContainsAny(secret, "\r\n"):
		return "", fmt.Errorf("%s must be one line of at most %d bytes", source, maxSecretBytes)
	}
	return secret, nil
}

// findSecret reads the file that a flag names or, if it names none, an environment variable.
func findSecret(flag, path, variable string) (string, error) {
	if path == "" {
		return strings.TrimRight(os.Getenv(variable), "\r\n"), nil
	}
	file, err := os.Open(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok { // the path may be the secret itself
		return "", fmt.Errorf("cannot open the %s: %w", flag, failure.Err)
	}
	defer file.Close()
	return readSecret("the "+flag, file)
}

func checkToken(token string) error {
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("a token can hold only printable ASCII, and no spaces")
	}
	return nil
}
