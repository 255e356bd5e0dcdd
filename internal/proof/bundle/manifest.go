// Package bundle writes and reads the files of a proof, and signs and checks the manifest that names them all.
package bundle

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"github.com/drover-dev/drover/api"
)

// The files that every bundle has.
const (
	Manifest = "manifest.json"
	Evidence = "evidence.json"
)

const (
	payloadType   = "application/vnd.in-toto+json"
	statementType = "https://in-toto.io/Statement/v1"
	predicateType = "https://github.com/drover-dev/drover/proof/v1"
)

// Files are a bundle's, by their paths with slashes.
type Files map[string][]byte

// Digest is the SHA-256 of some content.
func Digest(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// Statement is what a manifest says.
type Statement struct {
	Type          string    `json:"_type"`
	Subject       []subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     struct {
		Proof api.Proof `json:"proof"`
		// Key is the signer's. It lets anyone check the signature, and says nothing of who that is.
		Key ed25519.PublicKey `json:"key"`
	} `json:"predicate"`
}

type subject struct {
	Name   string `json:"name"`
	Digest struct {
		SHA256 string `json:"sha256"`
	} `json:"digest"`
}

// Seal adds the manifest: an in-toto statement about all other files, in a DSSE envelope.
func (f Files) Seal(proof api.Proof, key ed25519.PrivateKey) error {
	delete(f, Manifest)
	s := Statement{Type: statementType, PredicateType: predicateType}
	s.Predicate.Proof, s.Predicate.Key = proof, key.Public().(ed25519.PublicKey)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		file := subject{Name: name}
		file.Digest.SHA256 = Digest(f[name])
		s.Subject = append(s.Subject, file)
	}
	payload, err := json.Marshal(s)
	if err != nil {
		return err
	}
	f[Manifest], err = envelope(payload, s.Predicate.Key, ed25519.Sign(key, dsse.PAE(payloadType, payload)))
	return err
}

func envelope(payload []byte, key ed25519.PublicKey, signature []byte) ([]byte, error) {
	return json.MarshalIndent(dsse.Envelope{
		PayloadType: payloadType, Payload: base64.StdEncoding.EncodeToString(payload),
		Signatures: []dsse.Signature{{KeyID: Fingerprint(key), Sig: base64.StdEncoding.EncodeToString(signature)}},
	}, "", "  ")
}

// Open checks the manifest's signature, and returns what it says.
func (f Files) Open() (s Statement, err error) {
	var sealed dsse.Envelope
	if json.Unmarshal(f[Manifest], &sealed) != nil || len(sealed.Signatures) != 1 {
		return s, errors.New(Manifest + " is missing, or not a signed manifest")
	}
	payload, payloadErr := sealed.DecodeB64Payload()
	signature, signatureErr := base64.StdEncoding.DecodeString(sealed.Signatures[0].Sig)
	if cmp.Or(payloadErr, signatureErr, json.Unmarshal(payload, &s)) != nil || s.PredicateType != predicateType || len(s.Predicate.Key) != ed25519.PublicKeySize {
		return s, errors.New(Manifest + " is not the manifest of a proof")
	}
	// Written again it must be the same, so that nothing unsigned can ride along in it.
	again, _ := envelope(payload, s.Predicate.Key, signature)
	if !ed25519.Verify(s.Predicate.Key, dsse.PAE(payloadType, payload), signature) || !slices.Equal(again, f[Manifest]) {
		return s, errors.New("the signature does not match " + Manifest)
	}
	return s, nil
}

// Differences names each file that is not as the statement has it.
func (f Files) Differences(s Statement) (problems []string) {
	listed := map[string]bool{Manifest: true}
	for _, file := range s.Subject {
		listed[file.Name] = true
		if content, ok := f[file.Name]; !ok {
			problems = append(problems, file.Name+" is missing")
		} else if Digest(content) != file.Digest.SHA256 {
			problems = append(problems, file.Name+" was altered")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if !listed[name] {
			problems = append(problems, name+" was added")
		}
	}
	return problems
}
