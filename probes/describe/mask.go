package describe

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"

	"nodevet/probes/words"
	"nodevet/probes/words/redact"
)

// masked returns a value as anyone who may read Nodes may see it. Not even a digest of a secret is kept, since a weak
// one could be guessed from that.
func masked(name, value string) string {
	if value != "true" && value != "false" && slices.ContainsFunc(strings.FieldsFunc(name, isNameSeparator), redact.NamesSecret) && !namesPlace(name) {
		return redact.Mask
	}
	if strings.Contains(value, "://") {
		if before, _, query := strings.Cut(value, "?"); query {
			value = before + "?" + redact.Mask
		}
	}
	if strings.HasPrefix(value, "-") || strings.Contains(value, ",-") { // A list of arguments.
		items := strings.Split(value, ",")
		for i := len(items) - 1; i > 0; i-- {
			if flag := items[i-1]; strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && redact.NamesSecret(flag) {
				items[i] = redact.Mask
			}
		}
		value = strings.Join(items, ",")
	}
	if strings.ContainsAny(value, "@=: ") {
		value = redact.Text(value)
	}
	return withoutIDs(value)
}

func isNameSeparator(r rune) bool { return r == '.' || r == ' ' }

// namesPlace reports whether a setting gives the place of a secret, as registry.configs.auth.example.com.tls.ca_file does.
func namesPlace(name string) bool {
	return slices.ContainsFunc([]string{"file", "File", "path", "Path", "dir", "Dir"}, func(end string) bool { return strings.HasSuffix(name, end) })
}

// withoutIDs masks the UUIDs and the long runs of letters and digits. Such a word is a token, or an id that no peer shares.
func withoutIDs(value string) string {
	const shortestID, shortDigest = 16, 12
	var out strings.Builder
	for value != "" {
		end := strings.IndexFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		if end < 0 {
			end = len(value)
		}
		switch word := value[:end]; {
		case end == 0:
			end = 1
			out.WriteByte(value[0])
		case startsWithUUID(value):
			end = len(uuidShape)
			out.WriteString(redact.Mask)
		case end < shortestID || !strings.ContainsFunc(word, unicode.IsDigit) || !strings.ContainsFunc(word, unicode.IsLetter):
			out.WriteString(word)
		case strings.HasSuffix(out.String(), "@sha256:"):
			out.WriteString(word[:shortDigest])
		default:
			out.WriteString(redact.Mask)
		}
		value = value[end:]
	}
	return out.String()
}

const uuidShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"

func startsWithUUID(text string) bool {
	for i := range len(uuidShape) {
		if i >= len(text) || (uuidShape[i] == '-') != (text[i] == '-') || !strings.ContainsRune("-0123456789abcdefABCDEF", rune(text[i])) {
			return false
		}
	}
	return true
}

// bounded ends a value that is too long with a digest, so that a difference in the rest still shows.
func bounded(value string) string {
	const longest = 400
	if value = words.Printable(value); len(value) > longest {
		return words.Clip(value, longest) + " " + fingerprint([]byte(value))
	}
	return value
}

// fingerprint is the start of the SHA-256, as `openssl x509 -fingerprint -sha256` gives it for a certificate.
func fingerprint(data []byte) string {
	sum := sha256.Sum256(data)
	return "sha256:" + hex.EncodeToString(sum[:6])
}
