package access

import (
	"context"
	"crypto/cipher"
	"crypto/sha256"
	"sync"
)

// rememberedHosts bounds the hosts from which one user's password is remembered.
const rememberedHosts = 4096

// login checks the password of one user.
type login struct {
	user *User
	hash *passwordHash
	seal cipher.AEAD

	mu sync.Mutex
	// recent caches the last right password from each host, which spares the slow hash to a client that sends its
	// password with every call. A wrong password clears the entry, so that guesses cannot be checked at that speed.
	recent map[string]remembered
}

type remembered struct{ password, key digest }

func (l *login) quickHash(password string) digest {
	return sha256.Sum256(append(l.hash.salt[:], password...))
}

func (l *login) recall(host, password string) (key digest, ok bool) {
	given := l.quickHash(password)
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := l.recent[host]; same(last.password, given) {
		return last.key, true
	}
	delete(l.recent, host)
	return key, false
}

func (l *login) remember(host, password string, key digest) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.recent == nil || len(l.recent) >= rememberedHosts {
		l.recent = map[string]remembered{}
	}
	l.recent[host] = remembered{l.quickHash(password), key}
}

// check returns the key of the password, if it is the right one.
func (l *login) check(ctx context.Context, turns *turns, host, password string) (digest, error) {
	if key, ok := l.recall(host, password); ok {
		return key, nil
	}
	done, err := turns.take(ctx, host)
	if err != nil {
		return digest{}, err
	}
	defer done()
	if key, ok := l.recall(host, password); ok { // calls that began together share one hash
		return key, nil
	}
	key, err := l.hash.derive(password)
	if err != nil || !l.hash.accepts(key) {
		return digest{}, errPassword
	}
	l.remember(host, password, key)
	return key, nil
}
