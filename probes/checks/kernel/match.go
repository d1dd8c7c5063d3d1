package kernel

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"nodevet/probes/host"
	"nodevet/probes/logs/kernlog"
)

const (
	// nearby is how far apart the records of one fault may be.
	nearby = 5 * time.Second
	// maxProcessName is the longest name that a process can give itself.
	maxProcessName = 15
)

// observation is a fault as one record or counter shows it. The fields with tags are saved across a restart.
type observation struct {
	// Key tells the faults of one kind apart, as the kernel names them: a device, a PID, a CPU.
	Key     string `json:"key,omitempty"`
	Process string `json:"process,omitempty"`
	PID     int    `json:"pid,omitempty"`
	// Scope and Detail are whatever else the kind's description needs.
	Scope  string `json:"scope,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Text is the record, or what the counter showed.
	Text string `json:"text,omitempty"`
	// FromCounter marks one that the log lacks.
	FromCounter bool `json:"counter,omitempty"`

	kind *kind
	role role
	at   time.Time
	// uptime is the record's own timestamp.
	uptime time.Duration
	// count is how many faults it adds, and credit how much of its counter's rise it accounts for.
	count, credit int
	// cgroup is that of an OOM kill's victim, and limit the one whose limit was reached.
	cgroup, limit string
	// undated marks a counter's first reading, which may be of any time since the boot.
	undated bool
}

// fill takes the details that s lacks from another record of the same fault.
func (s *observation) fill(other *observation) {
	s.Scope, s.Detail = cmp.Or(s.Scope, other.Scope), cmp.Or(s.Detail, other.Detail)
	s.cgroup, s.limit = cmp.Or(s.cgroup, other.cgroup), cmp.Or(s.limit, other.limit)
}

// matcher turns records into observations.
type matcher struct {
	host *host.Host
	live bool
	// compiled is filled as hints are met, so that a healthy node holds next to no regular expression.
	compiled map[*pattern]*regexp.Regexp
	// preface is what has been said of the next fault, and latest is the one that a sequel adds to.
	preface observation
	latest  *observation
	errors  heldErrors
	// victim is the PID of the last OOM kill, and groupKill when a whole cgroup was last being killed with it.
	victim    int
	groupKill time.Time
}

// match yields what a record says. A recovery is looked for only if its kind is open.
func (m *matcher) match(record kernlog.Record, open func(*kind) bool, yield func(*observation)) {
	whole := strings.TrimRight(record.Text, " \n")
	first, _, several := strings.Cut(whole, "\n")
	if several {
		whole = strings.ReplaceAll(whole, "\n", " ")
	}
	m.errors.release(record.At.Add(-nearby), yield)
	// A first line that is too long to be a process's name is the kernel's, and may be all of the record.
	if several && len(first) > maxProcessName && m.matchText(first, record, open, yield) || m.matchText(whole, record, open, yield) {
		return
	}
	if s := m.unlisted(record, whole); s != nil {
		m.errors.hold(s)
	}
}

// beginsWithProcess reports whether a record starts "name[pid]: ", as that of a crash does. Both that name and the
// file name at its end are chosen by the process.
func beginsWithProcess(text string) bool {
	for i := 0; i <= maxProcessName && i < len(text); i++ {
		if text[i] == '[' {
			if rest := strings.TrimLeft(text[i+1:], "0123456789"); len(rest) < len(text[i+1:]) && strings.HasPrefix(rest, "]: ") {
				return true
			}
		}
	}
	return false
}

func (m *matcher) matchText(text string, record kernlog.Record, open func(*kind) bool, yield func(*observation)) (matched bool) {
	ofProcess := beginsWithProcess(text)
	for i := range patterns {
		p := &patterns[i]
		if !strings.Contains(text, p.hint) || ofProcess && p.kind != initFailed || p.role == recovery && !open(p.kind) || p.role == sequel && !m.follows(p.kind, record.At) {
			continue
		}
		s := m.parse(p, text)
		if s == nil {
			continue
		}
		s.at, s.uptime, matched = record.At, record.Uptime, true
		m.take(p, s, yield)
		if p.role != recovery { // One record may end faults of several kinds.
			break
		}
	}
	return matched
}

func (m *matcher) follows(k *kind, at time.Time) bool {
	return m.latest != nil && m.latest.kind == k && at.Sub(m.latest.at) < nearby
}

// awaitsSequel reports whether the next records will say what the latest fault hit. A hung task's first says so itself.
func (m *matcher) awaitsSequel() bool {
	return m.latest != nil && m.latest.kind != taskHung && m.latest.Detail == "" &&
		slices.ContainsFunc(patterns, func(p pattern) bool { return p.role == sequel && p.kind == m.latest.kind })
}

func (m *matcher) take(p *pattern, s *observation, yield func(*observation)) {
	prefaced := m.preface.kind == s.kind && s.at.Sub(m.preface.at) < nearby
	if prefaced {
		s.fill(&m.preface)
	}
	if s.role == primary && m.preface.kind == s.kind {
		m.preface = observation{}
	}
	if p.refine != nil && !p.refine(m, s) {
		return
	}
	switch s.role {
	case preface:
		m.preface = *s
	case sequel:
		m.latest.fill(s)
	default:
		if s.role == primary || s.role == echo && !m.follows(s.kind, s.at) {
			m.latest = s
		}
		if s.role != recovery {
			m.errors.noteListed(s)
		}
		yield(s)
	}
}

func (m *matcher) parse(p *pattern, text string) *observation {
	if m.compiled[p] == nil {
		m.compiled[p] = p.compile()
	}
	groups := m.compiled[p].FindStringSubmatch(text)
	if groups == nil {
		return nil
	}
	s := &observation{kind: p.kind, role: p.role, Text: text, count: 1}
	for i, name := range m.compiled[p].SubexpNames() {
		switch value := groups[i]; name {
		case "key":
			s.Key = value
		case "process":
			s.Process = value
		case "pid":
			s.PID, _ = strconv.Atoi(value)
		case "scope":
			s.Scope = value
		case "detail":
			s.Detail = value
		case "cgroup":
			s.cgroup = value
		case "limit":
			s.limit = value
		case "count":
			count, _ := strconv.ParseUint(value, 10, 16)
			s.count = max(1, int(count))
		}
	}
	s.credit = s.count
	return s
}
