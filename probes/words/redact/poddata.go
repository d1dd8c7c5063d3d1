package redact

import (
	"strings"
	"sync"

	"nodevet/probes/words/lazy"
)

// A daemon that fails to run a container repeats what it was given: a variable, a command, what a hook printed. Any of
// these can be a Secret under any name, so they are known by where they stand in a message, and not by their form.

const anyQuote = `\\*["'` + "`]"

// dataStarts end where a pod's data begins. Such data is not escaped or is given twice, so its end cannot be told.
var dataStarts = sync.OnceValue(func() []rule {
	// Each is a field of a structured line, or of a dump in Go's, JSON's or protobuf's syntax.
	const list, text = `\\*"?(?:[:=] ?| )(?:map)?[\[{(<]`, `(?:=|\\*": ?)`
	return []rule{
		newRule(`(?i)(?:command|cmd|\bargs|\bargv|entrypoint)`+list+`|(?:\bcommand ?line|\bcmd)`+text, "", "command", "cmd", "args", "argv", "entrypoint"),
		newRule(`(?i)(?:\benvs?|environment|headers|containerStatuses)`+list, "", "env", "headers", "containerstatuses"),
		newRule(`(?i)(?:\boutput|statusDiff)`+text, "", "output", "statusdiff"),
		newRule(`\b(?:command|args):\\*"`, "", "command:", "args:"),
		// A variable.
		newRule(`(?is)\b(?:environment|(?:set|put)?env)\b.{0,80}?(?:`+anyQuote+`|: )(?:[^\s=":][^\s=":]{0,255})?=`, "", "env"),
		newRule(`["'\[][A-Z][A-Z0-9_]+=`, "", "="),
		// A container's command, for runc, crun, gVisor and Windows.
		newRule(`(?:container process|container init|exec failed|oci runtime error)(?: caused)?:? \\*"?exec:? |executable (?:file )?`+anyQuote, "", "exec"),
		newRule(`System::CreateProcess:? |\bextra info: `, "", "createprocess", "extra info"),
		// The command or the output of a hook or a probe.
		newRule(`lifecycle hook \(|\bcommand '|command timed out: `, "", "hook (", "command "),
		newRule(`(?i)\b(?:liveness|readiness|startup|exec|http) probe[^=]*?: |response body: `, "", " probe", "response body"),
		// A subPath can be made of variables.
		newRule(`SubPath `+anyQuote+`|(?is:\bsubpath\b.*?~[\w-]+/[\w.-]+/)`, "", "subpath"),
		// A line of one of klog's multi-line values, as syslog and k0s pass it on.
		newRule(`\]: (?:#011|\t)|\bmsg="\\t`, "", "#011", "\t", `"\t`),
	}
})

var (
	// outcome is all that is kept from after a pod's data.
	outcome = lazy.Regexp(`(?i)\b(?:no such file or directory|permission denied|operation not permitted|invalid argument|(?:is|not) a directory|` +
		`exec format error|argument list too long|file name too long|input/output error|read-only file system|no space left on device|` +
		`cannot allocate memory|too many open files|resource temporarily unavailable|connection refused|context deadline exceeded|` +
		`(?:executable file )?not found in \$PATH|must not be an absolute path|The system cannot find the (?:file|path) specified|Access is denied)`)

	// containerStep marks a message about running something in a container. From there on, what is quoted is masked
	// unless it is known to be a name.
	containerStep = newRule(`(?i)OCI runtime|container (?:process|init|create|spec)|(?:creat|start|run)\w* ?container|shim task|response from daemon|`+
		`\bhcs|\bexec(?:sync)?\b|\bhook|\bprobe|\benv(?:ironment)?\b|entrypoint`, "",
		"oci runtime", "container", "shim task", "from daemon", "hcs", "exec", "hook", "probe", "env", "entrypoint")
	openingQuote = lazy.Regexp(`[\s=:,(\[{](` + anyQuote + `)[^\s,:)\]}]`)
	// These match what stands before a quote.
	beforeMessage = lazy.Regexp(`(?i)(?:\b(?:err|error|msg|message)(?:=|\\*": ?)|\bcaused |\bwith \w+: |\d\] )$`)
	beforeName    = lazy.Regexp(`(?i)(?:\w=|\w:|":|[{,]|\bexec: |\b(?:for|failed to|container|pod|sandbox|image|ref|reference|volume(?:mount)?|secret|configmap|namespace|name|id|` +
		`unit|runtime|handler|binary|plugin|snapshot|task|network|mounting|at|user|group|profile|variable|driver|device|get|head|post|put) )$`)
	hostName = lazy.Regexp(`^(?:[0-9a-f]{64}$|/(?:var|run|etc|proc|sys|dev|usr|opt)/)`)
)

// Log masks a daemon's message: its tokens and passwords, and whatever can be a pod's environment, arguments or output.
// The message may be escaped any number of times, span lines or be cut short, but it must have its beginning.
func Log(message string) string { return Text(PodData(message)) }

// PodData is the part of Log that keeps the daemon's own words and drops the pod's.
func PodData(message string) string {
	lower := strings.ToLower(message)
	start := dataStart(message, lower)
	own, data := message[:start], message[start:]
	if step := containerStep.end(own, lower); step < len(own) {
		masked, repeated := maskQuoted(own, step)
		own, data = masked, repeated+data
	}
	if data == "" {
		return own
	}
	own = strings.TrimRight(own, "\\\"'`") // The closing quote has gone with the data.
	if outcomes := outcome().FindAllString(data, -1); outcomes != nil {
		return own + Mask + ": " + outcomes[len(outcomes)-1]
	}
	return own + Mask
}

// dataStart returns the length of a message that holds no pod's data.
func dataStart(message, lower string) int {
	start := len(message)
	for _, r := range dataStarts() {
		end := r.end(message, lower)
		// Older releases of Windows's library give no command here.
		if strings.HasPrefix(message[end:], "failure in a Windows system call") {
			end += r.end(message[end:], lower)
		}
		start = min(start, end)
	}
	return start
}

// end returns where the rule's first match ends, or else where the text does.
func (r rule) end(text, lower string) int {
	if r.hinted(lower) {
		if at := r.pattern().FindStringIndex(text); at != nil {
			return at[1]
		}
	}
	return len(text)
}

// maskQuoted masks the quoted values after an offset. It stops at one that has no end or is repeated without quotes, and
// returns the text from there on as data.
func maskQuoted(text string, from int) (masked, data string) {
	const longestIntroduction, telling = 40, 4
	var out strings.Builder
	written := 0
	for {
		at := openingQuote().FindStringSubmatchIndex(text[from:])
		if at == nil {
			return out.String() + text[written:], ""
		}
		open, start := from+at[2], from+at[3]
		before := text[max(0, open-longestIntroduction):open]
		if from = start; text[start-1] == '"' && beforeMessage().MatchString(before) {
			continue
		}
		length, closed := quotedLength(text[start:], text[open:start])
		value := text[start : start+length]
		from = start + length
		if value == "" || closed && isName(before, value) {
			continue
		}
		out.WriteString(text[written:start])
		if !closed || value != Mask && len(value) >= telling && strings.Contains(text[from:], value[:telling]) {
			return out.String(), text[start:]
		}
		out.WriteString(Mask)
		written = from
	}
}

func isName(before, value string) bool {
	return !strings.ContainsAny(value, " \t\n") && !strings.Contains(value, `\x`) && (beforeName().MatchString(before) || hostName().MatchString(value))
}

// quotedLength measures the value that follows an opening quote, which includes the backslashes that escape it.
func quotedLength(text, opening string) (length int, closed bool) {
	mark, escapes := opening[len(opening)-1], len(opening)-1
	if mark != '"' {
		// These are never escaped, so only a plain word is known to end at the next one.
		end := strings.IndexByte(text, mark)
		if end >= 0 && !hostName().MatchString(text[:end]) {
			end = strings.LastIndexByte(text, mark)
		}
		if end < 0 {
			return len(text), false
		}
		return end, true
	}
	run := 0
	for i := range len(text) {
		switch {
		case text[i] == '\\':
			run++
			continue
		case text[i] != '"':
		case run < escapes: // The message around it ends first.
			return i - run, false
		case run%(2*escapes+2) == escapes: // Each round of escaping doubles the value's own backslashes.
			return i - escapes, true
		}
		run = 0
	}
	return len(text), false
}

var quotedVariable = lazy.Regexp(`(?i)\b(?:environment|(?:set|put)?env)\b[^"\n]{0,80}?(\\*")[^\s="]+=`)

// maskVariables masks the value in the likes of `bad environment variable: "NAME=value"`, and keeps what follows.
func maskVariables(text string) string {
	var out strings.Builder
	for {
		at := quotedVariable().FindStringSubmatchIndex(text)
		if at == nil {
			return out.String() + text
		}
		length, _ := quotedLength(text[at[1]:], text[at[2]:at[3]])
		out.WriteString(text[:at[1]] + Mask)
		text = text[at[1]+length:]
	}
}
