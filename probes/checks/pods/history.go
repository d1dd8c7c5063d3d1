package pods

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"nodevet/probes/logs"
	"nodevet/probes/logs/signature"
	"nodevet/probes/words"
	"nodevet/probes/words/lazy"
)

const (
	// maxPods bounds each table. A node runs 110 pods by default.
	maxPods = 512
	// sandboxTimeout is how long the runtime may take over a sandbox. The kubelet waits for 4 minutes before it says so.
	sandboxTimeout = 90 * time.Second
	unanswered     = "the runtime has not finished creating its sandbox after 90 seconds"
	// deletionTakes is how long a pod's directory may outlast the error that its deletion caused.
	deletionTakes = 5 * time.Second
	// outputLines is enough for the longest of mount's complaints.
	outputLines = 8
)

// diagnosis is what the table of signatures says of an error.
type diagnosis struct {
	step  signature.Step
	blame signature.Blame
	fault signature.Fault
	// subject is what is missing, for the faults that name it.
	subject, cause, remedy string
}

// failure is a pod that has failed in one way, once or again and again.
type failure struct {
	attempt
	diagnosis
	// kind is the same for the failures that count together.
	kind        string
	first, last time.Time
	// disproved is when a pod last got past this step since first, or zero.
	disproved time.Time
	// byRuntime and byKubelet say whose own lines told of it. A forged line is neither's.
	byRuntime, byKubelet bool
	// alsoOwnFault marks a pod that has had an error of its own making at this step. Too little memory breaks anything.
	alsoOwnFault bool
	// settled says that the error is not just that of a pod which was deleted as it started.
	settled bool

	// The rest is what the host shows when the failure is judged.
	owner    owner
	verified bool
	gone     bool
	// confirmed says that a check of the host accounts for the error.
	confirmed bool
}

func (f *failure) repeated() bool { return f.last.Sub(f.first) >= deletionTakes }

// start is a sandbox or a container that came up. Its time is when the runtime began on it.
type start struct {
	uid       string
	at        time.Time
	container bool
	// hostNetwork marks a sandbox that is known to prove nothing of the pod network, and hasToken one that needed a tmpfs.
	hostNetwork, hasToken bool
}

// passes reports whether the start got past the step at which other pods fail.
func (s start) passes(d diagnosis) bool {
	switch d.step {
	case signature.Container, signature.ContainerProcess, signature.Pull:
		return s.container
	case signature.TokenMount:
		return s.hasToken
	case signature.Network:
		return !s.container && !s.hostNetwork
	default:
		return !s.container && (!s.hostNetwork || d.fault == signature.SandboxImageMissing || d.fault == signature.RuntimeProgramMissing)
	}
}

// table holds failures by their pod's uid, or by their volume if they have no pod.
type table map[string]*failure

// history is what the logs have shown of pods' starts and stops. It is safe for concurrent use.
type history struct {
	mu sync.Mutex
	// pending holds the sandboxes that the runtime is creating.
	starting, mounting, stopping, pending table
	// lastMount is the failure whose message may go on in the next line.
	lastMount *failure
	// output is the lines so far of what mount said in it.
	output []string
	// sandboxes are the latest that came up, and container is when the latest container did.
	sandboxes []start
	container time.Time
	// sandboxUp is when the line about the latest sandbox was read.
	sandboxUp time.Time
}

func newHistory() *history {
	return &history{starting: table{}, mounting: table{}, stopping: table{}, pending: table{}}
}

func (h *history) readKubelet(line logs.Line, verified bool) (mattered bool) {
	a, found := parseKubelet(line.Text)
	h.mu.Lock()
	defer h.mu.Unlock()
	switch f := h.lastMount; {
	case found:
		h.lastMount, h.output = nil, nil
		h.add(&failure{attempt: a, byKubelet: verified}, line.Time)
	case f == nil, strings.HasPrefix(line.Text, "Mounting "), strings.HasPrefix(line.Text, "Unmounting "):
	case len(h.output) == 0 && strings.HasPrefix(strings.TrimSpace(line.Text), "Output: "):
		h.output = []string{f.err}
		h.addOutput(line.Text)
	case len(h.output) > 0 && len(h.output) <= outputLines && logs.Parse(line.Text).Level == logs.Plain:
		h.addOutput(line.Text)
	default:
		h.lastMount, h.output = nil, nil
	}
	return found
}

// scopeNotice is what systemd-run says before mount does.
var scopeNotice = lazy.Regexp(`Running scope as unit:? \S+`)

// addOutput takes a line of mount's own words, which say more than its exit status, and cannot change whose fault it is.
func (h *history) addOutput(line string) {
	h.output = append(h.output, strings.Clone(logs.Quote(line)))
	f, said := h.lastMount, strings.Join(strings.Fields(scopeNotice().ReplaceAllString(strings.Join(h.output, " "), "")), " ")
	if f.err = logs.Quote(said); f.remedy == "" {
		d := diagnose(signature.Find(f.stage, said))
		f.cause, f.remedy = d.cause, d.remedy
	}
}

// readRuntime takes from containerd's log the starts, which a short-lived pod leaves no other trace of, and the failed
// sandboxes. containerd quotes every message, so a pod cannot add lines to it.
func (h *history) readRuntime(line logs.Line) {
	const startsKept = 16
	if !logs.ContainsAny(line.Text, "RunPodSandbox for", "returns successfully", "Started container", "starting containerd") {
		return
	}
	record := logs.Parse(line.Text)
	h.mu.Lock()
	defer h.mu.Unlock()
	switch message := record.Message; {
	case message == "starting containerd":
		clear(h.pending)
	case message == "Started container", strings.HasPrefix(message, "StartContainer for") && strings.HasSuffix(message, "returns successfully"):
		h.container = line.Time
	case strings.HasPrefix(message, "RunPodSandbox for"):
		m := sandboxRun().FindStringSubmatch(message)
		if m == nil {
			return
		}
		a, began := attempt{pod: m[3] + "/" + m[1], uid: strings.Clone(m[2]), stage: signature.Sandbox, err: record.Err}, line.Time
		if earlier := h.pending[a.uid]; earlier != nil {
			began = earlier.first
		}
		delete(h.pending, a.uid)
		switch {
		case record.Level == logs.Error:
			h.add(&failure{attempt: a, byRuntime: true}, line.Time)
		case strings.Contains(message, "returns sandbox id"):
			h.sandboxes = append(h.sandboxes[max(0, len(h.sandboxes)-startsKept):], start{uid: a.uid, at: began})
			h.sandboxUp = time.Now()
		default:
			h.pending.put(&failure{attempt: a, first: line.Time, last: line.Time})
		}
	}
}

func diagnose(m signature.Match) diagnosis {
	d := diagnosis{step: m.Step, blame: m.Blame, fault: m.Fault, cause: m.Expand(m.Cause, nil), remedy: m.Expand(m.Remedy, nil)}
	if len(m.Groups) > 0 {
		d.subject = strings.Clone(m.Groups[0])
	}
	return d
}

func (h *history) add(f *failure, at time.Time) {
	match := signature.Find(f.stage, f.err)
	if match.Blame == signature.Nobody {
		return
	}
	if now := time.Now(); at.After(now) { // A forged line can have any time.
		at = now
	}
	f.diagnosis, f.kind, f.first, f.last = diagnose(match), kindOf(f.attempt, match), at, at
	failures := h.tableOf(f)
	if earlier := failures[f.key()]; earlier != nil && !f.follows(earlier) {
		return
	}
	if f.volume != "" {
		h.lastMount = f
	}
	f.err = logs.Quote(wrapping().ReplaceAllString(f.err, ""))
	failures.put(f)
}

// wrapping only repeats the pod's name.
var wrapping = lazy.Regexp(`^(?:Failed to create sandbox|CreatePodSandbox) for pod "[^"]*"(?: failed)?: `)

func (h *history) tableOf(f *failure) table {
	switch {
	case f.stage == signature.Stop, f.stage == signature.Unmount && f.uid != "":
		return h.stopping
	case f.volume != "" && f.blame != signature.Node:
		return h.mounting
	default:
		return h.starting
	}
}

// follows takes over what is known from the pod's earlier failure, and reports whether this one is the later.
func (f *failure) follows(earlier *failure) bool {
	if earlier.kind == f.kind {
		f.byRuntime, f.byKubelet = f.byRuntime || earlier.byRuntime, f.byKubelet || earlier.byKubelet
		earlier.byRuntime, earlier.byKubelet = f.byRuntime, f.byKubelet
		f.first, f.disproved, f.settled = earlier.first, earlier.disproved, earlier.settled
	} else if f.stage == earlier.stage && f.stage&(signature.Stop|signature.Unmount|signature.Mount) != 0 {
		f.first = earlier.first
	}
	f.alsoOwnFault = f.stage == earlier.stage && f.blame != signature.Workload && (earlier.alsoOwnFault || earlier.blame == signature.Workload)
	// The two logs are read in turn, so a line may be older than one that was read before it.
	return !f.last.Before(earlier.last)
}

func (a attempt) key() string {
	if a.stage&(signature.Mount|signature.TokenMount|signature.Unmount) != 0 {
		return a.uid + "/" + a.volume
	}
	return a.uid
}

// put copies the names, which would otherwise keep their whole line in memory.
func (t table) put(f *failure) {
	const longest = 320
	keep := func(name string) string { return strings.Clone(words.Line(name, longest)) }
	f.pod, f.uid, f.volume = keep(f.pod), keep(f.uid), keep(f.volume)
	if t[f.key()] == nil && len(t) >= maxPods {
		delete(t, slices.MinFunc(slices.Collect(maps.Values(t)), func(a, b *failure) int { return a.last.Compare(b.last) }).key())
	}
	t[f.key()] = f
}

// list returns copies, oldest first.
func (t table) list() []failure {
	var all []failure
	for _, f := range t {
		all = append(all, *f)
	}
	slices.SortFunc(all, func(a, b failure) int { return cmp.Or(a.first.Compare(b.first), cmp.Compare(a.key(), b.key())) })
	return all
}

// suspects returns when the oldest failure that may be the node's began, or zero. It first drops those that are too old to count.
func (h *history) suspects(now time.Time, ownerOf func(pod string) owner) (since time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, t := range []table{h.starting, h.mounting, h.stopping, h.pending} {
		maps.DeleteFunc(t, func(_ string, f *failure) bool { return now.Sub(f.last) > logs.Backlog })
	}
	for _, f := range h.pending {
		if now.Sub(f.first) > sandboxTimeout {
			h.add(&failure{attempt: attempt{pod: f.pod, uid: f.uid, stage: signature.Sandbox, err: unanswered}, byRuntime: true}, f.first)
		}
	}
	for _, f := range h.starting {
		f.owner = ownerOf(f.pod)
		if f.suspect() && (since.IsZero() || f.first.Before(since)) {
			since = f.first
		}
	}
	return since
}

func (f *failure) suspect() bool { return f.blame != signature.Workload }

// starts returns those that the runtime lists now, and those that only its log shows.
func (h *history) starts(listed []start) []start {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, s := range h.sandboxes {
		if j := slices.IndexFunc(listed, func(other start) bool { return other.uid == s.uid && !other.container }); j >= 0 {
			h.sandboxes[i].hostNetwork, h.sandboxes[i].hasToken = listed[j].hostNetwork, listed[j].hasToken
		}
	}
	return slices.Concat(listed, h.sandboxes, []start{{at: h.container, container: true}})
}

// standing returns the failures that no start has followed, oldest first. gone says whether a pod has left the node.
func (h *history) standing(now time.Time, starts []start, gone map[string]bool) []failure {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, f := range h.starting {
		for _, s := range starts {
			ownSandbox := s.uid == f.uid && f.stage&(signature.Sandbox|signature.TokenMount) != 0
			if s.at.After(f.first) && s.at.After(f.disproved) && (ownSandbox || s.passes(f.diagnosis)) {
				f.disproved = s.at
			}
		}
		f.gone = gone[f.uid]
		f.settled = f.settled || f.repeated() || !f.gone && now.Sub(f.first) >= deletionTakes
	}
	return filter(h.starting.list(), func(f failure) bool { return f.suspect() && f.last.After(f.disproved) })
}

// snapshot returns one of the history's tables.
func (h *history) snapshot(of table) []failure {
	h.mu.Lock()
	defer h.mu.Unlock()
	return of.list()
}
