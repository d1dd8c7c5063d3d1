// Package controlplane checks what only the host can see of a control plane, which cannot report its own faults while it
// is down. It reads files and asks the runtime, and contacts no component.
package controlplane

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/yaml"

	"nodevet/probes/bounded"
	"nodevet/probes/host"
	"nodevet/probes/node"
	"nodevet/probes/yamlfile"
)

// rereadEvery keeps a check that runs often from parsing the manifests each time.
const rereadEvery = time.Minute

// components are in the order in which they depend on one another.
var components = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}

// manifest is the part of a static pod that the checks need.
type manifest struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Spec struct {
		Containers []container `json:"containers"`
		Volumes    []volume    `json:"volumes"`
		Restart    string      `json:"restartPolicy"`
	} `json:"spec"`

	file string
	// mistake is why the kubelet cannot use the file.
	mistake error
}

type container struct {
	Name    string   `json:"name"`
	Command []string `json:"command"`
	Args    []string `json:"args"`
	Env     []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"env"`
	Mounts []struct {
		Name    string `json:"name"`
		Path    string `json:"mountPath"`
		SubPath string `json:"subPath"`
	} `json:"volumeMounts"`
}

type volume struct {
	Name     string `json:"name"`
	HostPath struct {
		Path string `json:"path"`
	} `json:"hostPath"`
}

func (m manifest) name() string {
	return cmp.Or(m.Metadata.Namespace, "default") + "/" + m.Metadata.Name
}

// component is the place in components of what the pod runs, or len(components) for anything else.
// A file that does not parse is known by its name.
func (m manifest) component() int {
	name := cmp.Or(m.Metadata.Name, strings.TrimSuffix(path.Base(m.file), path.Ext(m.file)))
	if i := slices.IndexFunc(components, func(c string) bool { return name == c || c == "etcd" && strings.HasPrefix(name, "etcd-") }); i >= 0 {
		return i
	}
	return len(components)
}

func (m manifest) ofControlPlane() bool { return m.component() < len(components) }

// stays reports whether the kubelet should keep the pod running.
func (m manifest) stays() bool { return m.Spec.Restart == "" || m.Spec.Restart == "Always" }

// copyLikeness is higher for the file that is more likely a backup: its name has another ending, or is longer.
func (m manifest) copyLikeness() int {
	const otherEnding = 1 << 16
	if slices.Contains([]string{".yaml", ".yml", ".json", ".manifest"}, path.Ext(m.file)) {
		return len(m.file)
	}
	return otherEnding + len(m.file)
}

// onHost returns the host's path for one that a container sees, or "" if it is not on the host.
func (m manifest) onHost(c container, file string) (found string) {
	longest := 0
	for _, mount := range c.Mounts {
		rest, under := strings.CutPrefix(file+"/", strings.TrimSuffix(mount.Path, "/")+"/")
		i := slices.IndexFunc(m.Spec.Volumes, func(v volume) bool { return v.Name == mount.Name && v.HostPath.Path != "" })
		if under && i >= 0 && len(mount.Path) > longest {
			longest, found = len(mount.Path), path.Join(m.Spec.Volumes[i].HostPath.Path, mount.SubPath, rest)
		}
	}
	return found
}

// flagsOf reads --name=value and --name value. A word may be a whole line for a shell.
func flagsOf(args ...string) map[string]string {
	flags, last := map[string]string{}, ""
	for _, word := range host.Words(strings.Join(args, " ")) {
		if !strings.HasPrefix(word, "-") {
			if last != "" {
				flags[last], last = word, ""
			}
			continue
		}
		name, value, attached := strings.Cut(strings.TrimLeft(word, "-"), "=")
		if flags[name], last = value, ""; !attached {
			last = name
		}
	}
	return flags
}

func (c container) flags() map[string]string { return flagsOf(slices.Concat(c.Command, c.Args)...) }

// staticPods reads the kubelet's manifests for all the checks of one host.
type staticPods struct {
	env     *node.Env
	reading bounded.Single[[]manifest]
}

func staticPodsOf(env *node.Env) *staticPods {
	return node.Shared(env, func(env *node.Env) *staticPods {
		return &staticPods{env: env, reading: bounded.Single[[]manifest]{Keep: rereadEvery}}
	})
}

// manifests returns the control plane's first, each before those that depend on it, and before its copies.
func (s *staticPods) manifests(ctx context.Context) ([]manifest, error) {
	dir := s.env.Kubelet.Look(ctx).Settings.StaticPodPath
	if dir == "" {
		return nil, nil
	}
	return s.reading.Do(ctx, func() ([]manifest, error) {
		all, err := readManifests(s.env.Host, dir)
		slices.SortStableFunc(all, func(a, b manifest) int {
			return cmp.Or(a.component()-b.component(), a.copyLikeness()-b.copyLikeness())
		})
		return all, err
	})
}

// readManifests takes every file that the kubelet does, which is all but the hidden ones, whatever their extension.
func readManifests(h *host.Host, dir string) (all []manifest, err error) {
	info, err := h.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	files := []string{dir}
	if info.IsDir() {
		entries, err := h.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		files = nil
		for _, entry := range entries {
			if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				files = append(files, path.Join(dir, entry.Name()))
			}
		}
	}
	for _, file := range files {
		if text, err := h.ReadText(file); err == nil {
			all = append(all, parseManifest(file, text))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return all, nil
}

func parseManifest(file, text string) manifest {
	m := manifest{file: file}
	// As for the kubelet, a file that starts with a brace must be JSON.
	documents, err := yamlfile.Documents(text, yaml.ToJSON)
	if err == nil && len(documents) > 0 {
		err = json.Unmarshal(documents[0], &m)
	}
	if err == nil && (m.Kind != "Pod" || m.Metadata.Name == "" || len(m.Spec.Containers) == 0) {
		err = errors.New("it holds no Pod with a name and a container")
	}
	m.mistake = err
	return m
}
