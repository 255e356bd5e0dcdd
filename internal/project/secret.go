package project

import (
	"path"
	"regexp"
	"strings"
)

var (
	secretName = regexp.MustCompile(`(?i)^(\.env(rc|\..*)?|\.(netrc|npmrc|pypirc|pgpass|git-credentials|dev\.vars)|id_(rsa|ecdsa|ed25519)|\.?credentials` +
		`|\.?(credentials|secrets?|service[-_]?account)([._-].*)?\.(json|ya?ml|toml|txt)|auth\.json|.*\.(env|pem|key|p12|pfx|jks|keystore|tfstate|tfvars))$`)
	sampleName = regexp.MustCompile(`(?i)\.(example|sample|template|dist)\b`)
)

// MayBeSecret reports whether a file, given with slashes, has a name under which people keep secrets.
func MayBeSecret(file string) bool {
	name := path.Base(file)
	return secretName.MatchString(name) && !sampleName.MatchString(name) && !strings.Contains(file, "testdata/")
}
