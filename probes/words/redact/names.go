package redact

import (
	"slices"
	"strings"
)

// NamesSecret reports whether a setting or a flag of this name might hold a secret.
func NamesSecret(name string) bool {
	name = strings.ToLower(name)
	inName := func(part string) bool { return strings.Contains(name, part) }
	endsName := func(part string) bool { return strings.HasSuffix(name, part) }
	return (name == "env" || slices.ContainsFunc([]string{"pass", "pwd", "secret", "token", "credential", "auth", "key", "header", "cookie"}, inName)) &&
		!slices.ContainsFunc([]string{"file", "path", "dir", "ttl", "mode", "webhook"}, endsName) &&
		!slices.Contains([]string{"authentication", "authorization", "image-credential-provider-config"}, strings.TrimPrefix(name, "--"))
}
