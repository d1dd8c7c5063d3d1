package controlplane

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"nodevet/probes/bolt"
	"nodevet/probes/cgroup"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/cgrouppath"
	"nodevet/probes/logs/logfile"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonFull       health.Reason = "EtcdDatabaseFull"
	reasonNearlyFull health.Reason = "EtcdDatabaseNearlyFull"

	defaultQuota = 2 << 30
	// largestRequest is how far short of its quota etcd may be when it refuses a write, and raises its alarm.
	largestRequest = 3 << 19
)

// member is one etcd on this host.
type member struct {
	dataDir, walDir string
	// quota is in bytes, and below 0 for none. source is where its settings are.
	quota  int64
	source string
}

func (m member) database() string { return path.Join(m.dataDir, "member/snap/db") }

// newMember reads settings as etcd does: a config file replaces all else, and a flag beats a variable.
func newMember(h *host.Host, source string, flags map[string]string, variables []string, onHost func(string) string) member {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if key, ofEtcd := strings.CutPrefix(name, "ETCD_"); ofEtcd {
			key = strings.ToLower(strings.ReplaceAll(key, "_", "-"))
			flags[key] = cmp.Or(flags[key], value)
		}
	}
	var settings struct {
		DataDir string `json:"data-dir"`
		WALDir  string `json:"wal-dir"`
		Quota   int64  `json:"quota-backend-bytes"`
	}
	if file := flags["config-file"]; file != "" {
		source = onHost(file)
		text, _ := h.ReadText(source)
		_ = yaml.Unmarshal([]byte(text), &settings) // etcd does not start on such a file, and says why.
	} else {
		settings.DataDir, settings.WALDir = flags["data-dir"], flags["wal-dir"]
		settings.Quota, _ = strconv.ParseInt(flags["quota-backend-bytes"], 0, 64)
	}
	m := member{quota: cmp.Or(settings.Quota, defaultQuota), source: source}
	if settings.DataDir != "" {
		m.dataDir = onHost(settings.DataDir)
	}
	if settings.WALDir != "" {
		m.walDir = onHost(settings.WALDir)
	}
	return m
}

// members finds etcd as a static pod, inside k3s, or as a service of the host's. It never takes a tenant's pod for one.
func members(ctx context.Context, env *node.Env, static *staticPods) ([]member, error) {
	h := env.Host
	manifests, err := static.manifests(ctx)
	var found []member
	for _, m := range manifests {
		if m.component() != 0 || m.mistake != nil {
			continue
		}
		c := m.Spec.Containers[0]
		var variables []string
		for _, variable := range c.Env {
			variables = append(variables, variable.Name+"="+variable.Value)
		}
		found = append(found, newMember(h, m.file, c.flags(), variables, func(file string) string { return m.onHost(c, file) }))
	}
	if config := env.Profile.Kubelet.DataDir + "/server/db/etcd/config"; len(found) == 0 && env.Profile.Kubelet.RancherConfig != "" && h.Exists(config) {
		found = append(found, newMember(h, config, map[string]string{"config-file": config}, nil, path.Clean))
	}
	// k3s and RKE2 write etcd's settings anew at each start.
	if config := env.Profile.Kubelet.RancherConfig; config != "" {
		for i := range found {
			found[i].source = "the etcd-arg list of " + config
		}
	}
	if len(found) == 0 {
		found = services(h)
	}
	return slices.DeleteFunc(found, func(m member) bool { return m.dataDir == "" }), err
}

func services(h *host.Host) (found []member) {
	processes, _ := h.BestEffort().FindProcesses("etcd")
	for _, p := range processes {
		if cgrouppath.Parse(string(cgroup.MembershipOf(h, p.PID))).PodUID == "" {
			variables, _ := h.BestEffort().Environment(&p)
			onHost := func(file string) string { return h.BestEffort().ProcessPath(&p, file) }
			found = append(found, newMember(h, "etcd's service", flagsOf(p.Args...), variables, onHost))
		}
	}
	return found
}

// EtcdDirs returns a function that lists where etcd writes on this host.
func EtcdDirs(env *node.Env) func(context.Context) []string {
	static := staticPodsOf(env)
	return func(ctx context.Context) (dirs []string) {
		found, _ := members(ctx, env, static) // controlplane.etcd reports that.
		for _, m := range found {
			dirs = append(dirs, m.dataDir, cmp.Or(m.walDir, m.dataDir))
		}
		return slices.Compact(dirs)
	}
}

// Etcd is the check controlplane.etcd.
func Etcd(env *node.Env) health.Check {
	static := staticPodsOf(env)
	return health.Check{
		ID: "controlplane.etcd", Area: health.ControlPlane, Stage: health.AfterJoin, OS: health.Linux,
		Problems: health.Problems{{
			// etcd's own liveness probe may fail on the alarm, and the others cannot renew their leases.
			Reason: reasonFull, Causes: []health.Effect{{ID: podsID, Reason: reasonRestarting}},
			Keywords: []string{"nospace", "space exceeded", "etcdserver: no space", "leaderelection", "leader election"},
		}},
		Reads: "etcd's settings, and the size in the header of its database",
		Why:   "At its quota etcd refuses every write, and the whole cluster stands still.",
		Run: func(ctx context.Context) health.Result {
			found, err := members(ctx, env, static)
			if err != nil {
				return health.Unreadable("the static pods' manifests", err)
			}
			worst := health.Skipped("this host runs no etcd")
			for _, m := range found {
				if result := judgeDatabase(env.Host, m); result.Status.Severity() >= worst.Status.Severity() {
					worst = result
				}
			}
			return worst
		},
	}
}

func judgeDatabase(h *host.Host, m member) health.Result {
	file, info, err := logfile.Open(h, m.database())
	if errors.Is(err, fs.ErrNotExist) {
		return health.Skipped("etcd has no database in %s yet", m.dataDir)
	} else if err != nil {
		return health.Unreadable("etcd's database", err)
	}
	defer file.Close()
	size := cmp.Or(bolt.Size(file), info.Size())
	facts := health.Facts{Path: m.database(), Value: &size}
	if m.quota < 0 {
		return health.Passed("etcd's database %s has %s, and no quota", m.database(), words.Bytes(size)).WithFacts(facts)
	}
	facts.Limit = &m.quota
	figures := m.database() + " has " + words.Bytes(size) + " of its quota of " + words.Bytes(m.quota)
	const shrink = "save a snapshot, delete what has piled up, and run `etcdctl compact REVISION` and then `etcdctl defrag` on one member at a time"
	switch {
	case size >= m.quota-min(largestRequest, m.quota/20):
		return health.Failed(reasonFull, "etcd's database is full, so it refuses writes: %s", figures).WithFacts(facts).
			WithRemedy("%s, or raise quota-backend-bytes in %s; then run `etcdctl alarm disarm`", shrink, m.source)
	case size >= m.quota/5*4:
		return health.Warned(reasonNearlyFull, "etcd's database is nearly full: %s", figures).WithFacts(facts).AsEscalating().
			WithRemedy("%s, or raise quota-backend-bytes in %s", shrink, m.source)
	default:
		return health.Passed("etcd's database %s", figures).WithFacts(facts)
	}
}
