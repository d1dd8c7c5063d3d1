// Package redact removes tokens, passwords and keys from text such as a log, a command line or a config file.
package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"nodevet/probes/words/lazy"
)

// Mask stands where a secret was.
const Mask = "xxxxx"

// rule masks what its pattern matches, but for the pattern's first group.
type rule struct {
	// hints spare most text the pattern: it can match only text that has one of them, in any case.
	hints   []string
	pattern func() *regexp.Regexp
	suffix  string
}

// newRule compiles its pattern on first use, since most agents never quote a log.
func newRule(pattern, suffix string, hints ...string) rule {
	return rule{hints, lazy.Regexp(pattern), suffix}
}

const (
	secretName = `(?:password|passwd|passphrase|pwd|secret|token|credentials?|signature|(?:api|access|secret|private|account|certificate|encryption)[-_]?key|key-data)`
	// A quote may be escaped once or more, where one message quotes another.
	quote = `\\*["']`
)

var rules = sync.OnceValue(listRules)

func listRules() []rule {
	names := []string{"pass", "pwd", "secret", "token", "credential", "signature", "key"}
	return []rule{
		newRule(`(-----BEGIN [A-Z ]*PRIVATE KEY-----)(?s:.*?)(?:-----END [A-Z ]*-----|\z)`, "", "private key"),
		// The same in base64, as a kubeconfig holds it.
		newRule(`()LS0tLS1CRUdJTi[A-Za-z0-9+/=]{20,}`, "", "ls0tls1crudjti"),
		// Greedy up to the last @, since people leave @ and / unescaped in proxy passwords.
		newRule(`(://)[^\s/:"]*(?::\S*)?@`, "@", "@"),
		newRule(`(?i)(proxy=|\s|^|")[\w.%-]+:[^\s/@"]+@([\w.-]+:\d|tcp\()`, "@${2}", "@"),
		newRule(`(?i)(authorization(?:`+quote+`)?[:=]\s*\[?(?:`+quote+`)?(?:(?:bearer|basic|token|negotiate) )?)[^\s"'\\\]]+`, "", "authorization"),
		// Windows's errors list a container's whole environment.
		newRule(`("Environment\\*":\{)(?:.*\}|.*[^",\n])`, "}", "environment"),
		newRule(`(?i)(\bbearer )[\w.~+/=-]{8,}`, "", "bearer "),
		// A quoted value ends at its own kind of quote, and may hold the other.
		newRule(`(?i)(`+secretName+`(?:`+quote+`)?\s*[:=]\s*\\*")(?:[^"\\\n]|\\+[^"\\\n])+`, "", names...),
		newRule(`(?i)(`+secretName+`(?:`+quote+`)?\s*[:=]\s*\\*')(?:[^'\\\n]|\\+[^'\\\n])*(?:[^'",\\\n])`, "", names...),
		newRule(`(?i)(`+secretName+`(?:`+quote+`)?(?:=|:\b)|[?&]sig=)[^\s"'\\&]+`, "", append([]string{"sig="}, names...)...),
		// After a colon and a space, only a line of YAML, or a value that is no word: "failed to fetch token: timeout" holds no secret.
		newRule(`(?im)(^[ \t-]*[\w.-]*`+secretName+`[ \t]*[:=][ \t]+)[^\s"'\\].*$`, "", names...),
		newRule(`(?i)((?:password|passwd|passphrase): )[^\s"'\\]+`, "", "pass"),
		newRule(`(?i)(`+secretName+`: )[\w+/=.-]*(?:[a-z][\w+/=.-]*\d|\d[\w+/=.-]*[a-z])[\w+/=.-]{4,}`, "", names...),
		newRule(`(?i)(--[\w-]*`+secretName+` +)(?:'[^'\n]*'|"[^",\n][^"\n]*")`, "", "--"),
		// A quote at the end is left, since it may close a string of JSON.
		newRule(`(?i)(--[\w-]*`+secretName+` +)(?:[^\s-]\S*)?[^\s",\\-]`, "", "--"),
		newRule(`(?i)(\bauth(?:`+quote+`)?\s*[:=]\s*(?:`+quote+`)?)[A-Za-z0-9+/=]{8,}`, "", "auth"),
		// These are known by their form: a JWT, a bootstrap token, k3s's token, and the keys of AWS, GitHub, GitLab and Docker Hub.
		newRule(`()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`, "", "eyj"),
		newRule(`(\b[a-z0-9]{6}\.)(?:[a-z0-9]{16})([^\w.-]|\.?$|\.\s)`, "${2}", "."),
		newRule(`()\bK10[0-9a-f]{64}::[^\s"'\\]+`, "", "k10"),
		newRule(`()\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}|(?:gh[pousr]_|github_pat_|glpat-|dckr_pat_)[\w-]{16,})`, "", "akia", "asia", "gh", "pat"),
	}
}

// Text returns the text with its secrets masked. It goes by their names and forms, so it cannot know a bare password.
func Text(text string) string {
	lower := strings.ToLower(text)
	if strings.Contains(lower, "env") {
		text = maskVariables(text)
	}
	for _, r := range rules() {
		if r.hinted(lower) {
			text = r.pattern().ReplaceAllString(text, "${1}"+Mask+r.suffix)
		}
	}
	return text
}

func (r rule) hinted(lower string) bool {
	return slices.ContainsFunc(r.hints, func(hint string) bool { return strings.Contains(lower, hint) })
}
