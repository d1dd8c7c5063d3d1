// Package words turns figures and outside text into phrases that are safe and easy to read.
package words

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	// Greedy up to the last @, since people leave @ and / unescaped in proxy passwords.
	urlCredentials = regexp.MustCompile(`(://)[^\s/:]*(:\S*)?@`)
	plainWord      = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

// Line makes outside text safe to show: one line of at most limit bytes, with no control codes and no URL credentials.
func Line(text string, limit int) string {
	if strings.Contains(text, "@") {
		text = urlCredentials.ReplaceAllString(text, "${1}xxxxx@")
	}
	return Clip(Printable(text), limit)
}

// WithoutCredentials cuts the user and password from a proxy's address. Parsing would take an unescaped password for the host.
func WithoutCredentials(proxy string) string {
	at := strings.LastIndexByte(proxy, '@')
	if at < 0 {
		return proxy
	}
	if scheme, _, found := strings.Cut(proxy[:at], "://"); found && !strings.Contains(scheme, ":") {
		return scheme + "://" + proxy[at+1:]
	}
	return proxy[at+1:]
}

// Printable turns line breaks into spaces and spells out whatever else a terminal would act on or hide.
func Printable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return text
	}
	var out strings.Builder
	for _, r := range strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) {
		switch {
		case unicode.IsPrint(r):
			out.WriteRune(r)
		case unicode.IsSpace(r):
			out.WriteByte(' ')
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Clip shortens text to at most limit bytes, on a character boundary, and marks the cut.
func Clip(text string, limit int) string {
	const mark = "..."
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:max(0, limit-len(mark))], "") + mark
}

// Shell quotes text as one argument of a printed POSIX shell command.
func Shell(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(Printable(text), "'", `'\''`) + "'"
}
