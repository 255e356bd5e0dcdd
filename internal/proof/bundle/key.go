package bundle

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
)

// The names of a home's keys.
const (
	privateKey = "key.pem"
	PublicKey  = "key.pub"
)

// Key returns the signing key that is kept in dir, making it on first use.
func Key(dir string) (ed25519.PrivateKey, error) {
	lock := flock.New(filepath.Join(dir, "key.lock"))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	path := filepath.Join(dir, privateKey)
	if key, err := readKey[ed25519.PrivateKey](path, x509.ParsePKCS8PrivateKey); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	publicDER, publicErr := x509.MarshalPKIXPublicKey(public)
	privateDER, privateErr := x509.MarshalPKCS8PrivateKey(private)
	return private, errors.Join(publicErr, privateErr,
		os.WriteFile(filepath.Join(dir, PublicKey), pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: publicDER}), 0o644),
		os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: privateDER}), 0o600))
}

// ReadPublicKey reads a file such as a home's key.pub.
func ReadPublicKey(path string) (ed25519.PublicKey, error) {
	return readKey[ed25519.PublicKey](path, x509.ParsePKIXPublicKey)
}

func readKey[K any](path string, parse func([]byte) (any, error)) (key K, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return key, err
	}
	if block, _ := pem.Decode(content); block != nil {
		parsed, _ := parse(block.Bytes)
		if key, ok := parsed.(K); ok {
			return key, nil
		}
	}
	return key, fmt.Errorf("%s is not an Ed25519 key of the right kind, in PEM", path)
}

// Fingerprint names a key.
func Fingerprint(key ed25519.PublicKey) string {
	id, _ := dsse.SHA256KeyID(key) // it fails only for a key of the wrong size, which Open refuses
	return id
}
