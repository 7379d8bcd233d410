package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/lakeflight/lakeflight/internal/access"
)

// minTokenLength is there because a token's hash is fast, and so is guessing a short one.
const minTokenLength = 16

func newHashCommand() *cobra.Command {
	var newFile string
	password := &cobra.Command{
		Use:   "password",
		Short: "Print the password-hash of a password that is typed, or is on standard input",
		Args:  noSecretArgument,
		RunE:  action(func(*cobra.Command, []string) error { return hashPassword() }),
	}
	token := &cobra.Command{
		Use:     "token",
		Short:   "Print the token-hash of a new token, or of one on standard input",
		Example: "  lakeflight hash token --new etl.token",
		Args:    noSecretArgument,
		RunE:    action(func(*cobra.Command, []string) error { return hashToken(newFile) }),
	}
	token.Flags().StringVar(&newFile, "new", "", "make a random token, and write it to this new `file`")
	return group("hash", "Make the hashes that a config file holds for passwords and tokens", password, token)
}

func noSecretArgument(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usagef("give the secret on standard input, since other users can see arguments")
	}
	return nil
}

func hashPassword() error {
	password, err := askSecret("Password")
	if err != nil {
		return err
	}
	if isTerminal(os.Stdin) {
		if again, err := askSecret("Again"); err != nil || again != password {
			return errors.New("the two passwords differ")
		}
	}
	hash, err := access.HashPassword(password)
	if err == nil {
		_, err = fmt.Println(hash)
	}
	return err
}

func hashToken(newFile string) (err error) {
	token := rand.Text()
	if newFile != "" {
		err = writeNew(newFile, token+"\n")
	} else {
		token, err = askSecret("Token")
	}
	if err != nil {
		return err
	}
	if len(token) < minTokenLength {
		return fmt.Errorf("a token must be random and at least %d characters long; --new makes one", minTokenLength)
	}
	if err := checkToken(token); err != nil {
		return err
	}
	_, err = fmt.Println(access.HashToken(token))
	return err
}

func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
