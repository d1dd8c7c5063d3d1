package collect

import (
	"slices"
	"strings"
	"sync"

	"nodevet/probes/words"
	"nodevet/probes/words/lazy"
	"nodevet/probes/words/redact"
)

// A log has to stay readable, so only what looks like a secret is masked there. In a config, whatever might hold one is.
var (
	// plainVariable names the variables whose values are kept. Any other can hold anything.
	plainVariable = lazy.Regexp(`(?i)^(\w+_proxy|\w*(args|opts|options|flags)|path|lang|go(gc|memlimit|maxprocs|debug)|(k3s|rke2)_(url|node_name))$`)

	setting     = lazy.Regexp(`^([\s-]*)((?:\S*"\.)?["']?([\w./-]+)["']?\s*(?::\s|:$|=)\s*)(.*)$`)
	inlineTable = lazy.Regexp(`[{,]\s*["']?([\w./-]+)["']?\s*[:=]`)
	tomlTable   = lazy.Regexp(`^\s*\[.*\.(auths?|headers?)\s*\]\s*#?$`)
	// flagWithValue allows for quotes and continued lines, as k3s's installer writes them.
	flagWithValue = lazy.Regexp(`((?:^|[\s"'=])--?([\w-]+)(?:=|["']?(?:[ \t]|\\?\n)+))('[^'\n]*'|"[^"\n]*"|[^\s"'\\-]\S*)?`)
	urlPassword   = lazy.Regexp(`://[^\s/:"]*:(\S+)@`)
	keyBody       = lazy.Regexp(`^\s*[A-Za-z0-9+/]{60,}={0,2}\s*$`)
)

// secrets masks configs, and remembers what it masked, since a log may repeat a password with nothing to mark it as one.
type secrets struct {
	mu     sync.Mutex
	values []string
}

func (s *secrets) remember(value string) {
	const shortest = 8 // Anything shorter may well be an ordinary word too.
	if value = strings.Trim(strings.TrimSuffix(value, " #"), "\"'[], \t\\"); len(value) >= shortest && value[0] != '/' {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.values = append(s.values, value)
	}
}

func (s *secrets) replacer() *strings.Replacer {
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.SortFunc(s.values, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, value := range s.values {
		pairs = append(pairs, value, redact.Mask)
	}
	return strings.NewReplacer(pairs...)
}

// variables writes NAME=VALUE pairs one to a line, with the values of the plain ones only.
func (s *secrets) variables(pairs []string) string {
	var out strings.Builder
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if redact.NamesSecret(name) {
			s.remember(value)
		}
		if strings.HasSuffix(strings.ToLower(name), "_proxy") && strings.Contains(value, "@") {
			s.rememberPasswords(value)
			value = redact.Mask + value[strings.LastIndexByte(value, '@'):]
		}
		if redact.NamesSecret(name) || !plainVariable().MatchString(name) {
			value = redact.Mask
		}
		out.WriteString(words.Printable(name+"="+redact.Text(s.flags(value))) + "\n")
	}
	return out.String()
}

// commandLine writes a program's arguments one to a line.
func (s *secrets) commandLine(args []string) string {
	var out strings.Builder
	hide := false
	for _, arg := range args {
		name, value, inline := strings.Cut(arg, "=")
		if inner, innerValue, nested := strings.Cut(value, "="); nested && strings.HasSuffix(name, "-arg") { // As in k3s's --kubelet-arg.
			name, value = name+"="+inner, innerValue
		}
		secret := strings.HasPrefix(name, "-") && secretFlag(strings.TrimLeft(name, "-"))
		switch {
		case hide && !strings.HasPrefix(arg, "--"):
			s.remember(arg)
			arg = redact.Mask
		case secret && inline && !isSwitch(value):
			s.remember(value)
			arg = name + "=" + redact.Mask
		}
		s.rememberPasswords(arg)
		out.WriteString(words.Printable(redact.Text(arg)) + "\n")
		hide = secret && !inline
	}
	return out.String()
}

// secretFlag counts -t, which is k3s's and RKE2's --token.
func secretFlag(name string) bool { return name == "t" || redact.NamesSecret(name) }

func isSwitch(value string) bool {
	return slices.Contains([]string{"true", "false", `""`, "{}", "[]"}, strings.TrimRight(value, ", #"))
}

func (s *secrets) flags(text string) string {
	s.rememberPasswords(text)
	var out strings.Builder
	for {
		at := flagWithValue().FindStringSubmatchIndex(text)
		if at == nil {
			return out.String() + text
		}
		next := at[5] // A value that is kept may hold flags of its own.
		if at[6] >= 0 && secretFlag(text[at[4]:at[5]]) && !isSwitch(text[at[6]:at[7]]) {
			s.remember(text[at[6]:at[7]])
			out.WriteString(text[:at[6]] + redact.Mask)
			next = at[7]
		} else {
			out.WriteString(text[:next])
		}
		text = text[next:]
	}
}

func (s *secrets) rememberPasswords(text string) {
	for _, match := range urlPassword().FindAllStringSubmatch(text, -1) {
		s.remember(match[1])
	}
}
