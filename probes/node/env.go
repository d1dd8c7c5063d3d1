// Package node opens the readers and clients of one host, once, for all of its checks.
package node

import (
	"cmp"
	"errors"
	"reflect"
	"time"

	"nodevet/probes/apiserver"
	"nodevet/probes/cri"
	"nodevet/probes/distro"
	"nodevet/probes/docker"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
	"nodevet/probes/usage"
	"nodevet/probes/witness"
	"nodevet/probes/witness/local"
	"nodevet/probes/words/advice"
)

// Options is what the user has said about the host. Whatever is left out is found unaided.
type Options struct {
	HostRoot, ProfileName, RoleName, NodeName string
	KubeletConfig, KubeletVersion             string
	CRIEndpoint, DockerHost                   string
	DockerEditions                            []string
	ServerURL, ServerCA                       string
	LogLocations                              LogLocations
	// Margins and Floors replace the defaults of the signals that they name.
	Margins, Floors map[health.ID]kubelet.Amount
	ForecastHorizon time.Duration

	Stage health.Stage
	// UpgradeTo is the kubelet's next version, in the stage BeforeUpgrade.
	UpgradeTo kubelet.Version
	// Continuous marks the agent's checks, which run again and again.
	Continuous bool
	// Cluster is what the agent has learnt from the API server.
	Cluster *health.ClusterView
	// WitnessNamespace is empty where no witnesses are deployed. Witnesses is the agent's way to those of other nodes.
	WitnessNamespace string
	Witnesses        *witness.Cluster
}

// Env is all that a check may examine.
type Env struct {
	Options
	// Host is audited in the Env that a check is given: see Bind.
	Host    *host.Host
	Profile distro.Profile
	// ProfileEvidence says why the profile was chosen.
	ProfileEvidence string
	Role            distro.Role
	Kubelet         *kubelet.Finder
	Runtime         *cri.Client
	Docker          *docker.Client
	// Editions are the Docker editions that are accepted. Empty means any.
	Editions []docker.Edition
	// Server is nil when the user named none.
	Server    *apiserver.Server
	Logs      *Logs
	Consumers *usage.Finder
	// Witness is nil where none is deployed.
	Witness *local.Witness

	common *common
}

// common is what every check's copy of an Env shares.
type common struct {
	env     *Env
	shared  map[reflect.Type]any
	closers []func()
}

// Open contacts nothing yet. An error means a bad setting.
func Open(options Options) (*Env, error) {
	h, err := host.New(options.HostRoot)
	if err != nil {
		return nil, err
	}
	audited, audit := h.Audited()
	profile, evidence, err := distro.Choose(options.ProfileName, audited)
	if err != nil {
		return nil, err
	}
	if unread := audit.Take(); errors.Is(unread, health.ErrHung) && evidence != "" {
		evidence += ", but " + errors.Unwrap(unread).Error()
	}
	env, err := OpenAs(h, profile, options)
	if err == nil {
		env.ProfileEvidence = evidence
	}
	return env, err
}

// OpenAs is Open for a host whose profile is known.
func OpenAs(h *host.Host, profile distro.Profile, options Options) (env *Env, err error) {
	options.Cluster = cmp.Or(options.Cluster, &health.ClusterView{})
	options.Witnesses = cmp.Or(options.Witnesses, &witness.Cluster{})
	env = &Env{Options: options, Host: h, Profile: profile}
	env.common = &common{env: env, shared: map[reflect.Type]any{}}
	if env.Kubelet, err = kubelet.NewFinder(h, profile, options.KubeletConfig, options.KubeletVersion); err != nil {
		return nil, err
	}
	if options.Stage == health.BeforeJoin {
		env.Kubelet.LearnInstalledVersion()
	}
	if env.Runtime, err = cri.NewClient(h, profile.Runtime, env.Kubelet, options.CRIEndpoint); err != nil {
		return nil, err
	}
	env.OnClose(env.Runtime.Close)
	if options.Continuous {
		h.WatchEdits()
		env.OnClose(h.Close)
	}
	if options.WitnessNamespace != "" {
		env.Witness = &local.Witness{Host: h, Kubelet: env.Kubelet, Runtime: env.Runtime, Namespace: options.WitnessNamespace}
	}
	if env.Docker, err = docker.NewClient(h, profile.Docker, options.DockerHost); err != nil {
		return nil, err
	}
	if env.Role, err = distro.ParseRole(options.RoleName); err != nil {
		return nil, err
	}
	if env.Server, err = apiserver.New(h, options.ServerURL, options.ServerCA); err != nil {
		return nil, err
	}
	editions := options.DockerEditions
	if len(editions) == 0 {
		editions = profile.Docker.Editions
	}
	if env.Editions, err = docker.ParseEditions(editions); err != nil {
		return nil, err
	}
	if env.Logs, err = openLogs(env); err != nil {
		return nil, err
	}
	env.Consumers = usage.NewFinder(h, env.Kubelet, env.Runtime, !options.Continuous)
	return env, nil
}

// OnClose registers what a check keeps open between its runs. It is called while the check is built.
func (e *Env) OnClose(release func()) { e.common.closers = append(e.common.closers, release) }

// Close releases every connection. The checks must have stopped.
func (e *Env) Close() {
	for _, release := range e.common.closers {
		release()
	}
}

// Shared returns the one value of its type for this host, for checks that judge the same state. It is called while a
// check is built. The Env that build gets has no audit, so the value must report its own failed reads.
func Shared[T any](e *Env, build func(*Env) T) T {
	value, built := e.common.shared[reflect.TypeFor[T]()].(T)
	if !built {
		value = build(e.common.env)
		e.common.shared[reflect.TypeFor[T]()] = value
	}
	return value
}

// Advice words the next steps for this host's distribution.
func (e *Env) Advice() advice.Advisor { return advice.For(e.Profile.Name) }
