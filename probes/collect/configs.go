package collect

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nodevet/probes/host"
	"nodevet/probes/logs"
	"nodevet/probes/words/lazy"
)

const (
	maxConfig = 128 << 10
	// maxConfigs is for each daemon.
	maxConfigs = 32
)

var (
	errCredentials = errors.New("it holds credentials, or is in a pod's volume")
	ofKubeconfig   = lazy.Regexp(`(?m)PRIVATE KEY-----|^\s*"?(current-context|client-key-data)"?:`)
)

// usualConfigs leaves out the files that exist to hold registries' passwords, such as registries.yaml and hosts.toml.
func (c *collector) usualConfigs(daemon string) []string {
	switch daemon {
	case "kubelet":
		k := c.Profile.Kubelet
		files := slices.Concat(k.Configs, k.ArgsFiles, c.filesIn(k.ConfigDir, ".conf"))
		if k.RancherConfig != "" {
			files = slices.Concat(files, []string{k.RancherConfig}, c.filesIn(k.RancherConfig+".d", ".yaml"))
		}
		return files
	case "docker":
		return []string{host.ForOS("/etc/docker/daemon.json", `C:\ProgramData\docker\config\daemon.json`), "/var/snap/docker/current/config/daemon.json"}
	}
	files := []string{
		host.ForOS("/etc/containerd/config.toml", `C:\Program Files\containerd\config.toml`),
		"/etc/crio/crio.conf", "/etc/k0s/containerd.toml", "/var/snap/microk8s/current/args/containerd.toml",
	}
	if dir := c.Profile.Kubelet.DataDir; dir != "" {
		files = append(files, dir+"/agent/etc/containerd/config.toml")
	}
	return slices.Concat(files, c.filesIn("/etc/containerd/conf.d", ".toml"), c.filesIn("/etc/crio/crio.conf.d", ".conf"))
}

func (c *collector) filesIn(dir, suffix string) []string {
	if dir == "" {
		return nil
	}
	return c.Host.DropIns(suffix, dir)
}

func (c *collector) configSections() []section {
	var sections []section
	for _, daemon := range c.Daemons {
		sections = append(sections, section{"config/" + daemon.Key, func(ctx context.Context) { c.addDaemon(ctx, daemon) }})
	}
	return sections
}

func (c *collector) addDaemon(ctx context.Context, daemon *logs.Daemon) {
	dir := "config/" + daemon.Key
	args := c.addService(dir, daemon.Identify(ctx).Service)
	process := daemon.Process(ctx)
	if process != nil {
		args = process.Args
		c.keep(dir+"/command-line.txt", c.secrets.commandLine(append([]string{process.Name}, args...)))
		if variables, err := c.Host.Environment(process); err != nil {
			c.miss(dir+"/environment.txt", "%v", err)
		} else {
			c.keep(dir+"/environment.txt", c.secrets.variables(variables))
		}
	} else if daemon.Key != "docker" || args != nil {
		c.miss(dir+"/command-line.txt", "no running %s process was found", daemon.Identify(ctx).Program)
	}
	named := c.namedIn(args, process)
	files := slices.Concat(named, c.usualConfigs(daemon.Key))
	kept := 0
	for i, file := range files {
		if kept == maxConfigs {
			c.miss(dir, "only the first %d files were kept", maxConfigs)
			break
		}
		if slices.Index(files, file) == i && c.addFile(dir, file, slices.Contains(named, file), c.secrets.config) {
			kept++
		}
	}
}

// namedIn returns the config files that a command line names.
func (c *collector) namedIn(args []string, process *host.Process) (files []string) {
	for i, arg := range args {
		name, value, inline := strings.Cut(arg, "=")
		if !inline && i+1 < len(args) {
			value = args[i+1]
		}
		if value == "" || !slices.Contains([]string{"--config", "-c", "--config-file", "--config-dir"}, name) {
			continue
		}
		if process != nil {
			value = c.Host.ProcessPath(process, value)
		}
		if name == "--config-dir" {
			files = append(files, c.filesIn(value, ".conf")...)
		} else {
			files = append(files, value)
		}
	}
	return files
}

// addFile reports whether the file is there. One that is absent is worth a word only if it was expected.
func (c *collector) addFile(dir, file string, expected bool, mask func(string) string) bool {
	name := path.Join(dir, path.Clean("/"+strings.NewReplacer(`\`, "/", ":", "").Replace(file)))
	text, err := c.readConfig(file)
	switch {
	case err == nil:
		c.keep(name, mask(text))
	case expected || !errors.Is(err, fs.ErrNotExist):
		c.miss(name, "%v", err)
	default:
		return false
	}
	return true
}

// readConfig refuses a file that a link or a mistaken flag has put in a config's place.
func (c *collector) readConfig(file string) (string, error) {
	info, err := c.Host.Stat(file)
	if err != nil {
		return "", err
	}
	if info.Size() > maxConfig {
		return "", errors.New("it is larger than 128 KiB")
	}
	local, _ := c.Host.Path(file) // Stat has just followed it.
	if target, err := filepath.EvalSymlinks(local); err == nil {
		local = filepath.ToSlash(target)
	}
	inVolume := strings.Contains(local, "/pods/") && strings.Contains(local, "/volume")
	if inVolume || slices.Contains([]string{".key", ".pem", ".kubeconfig"}, path.Ext(local)) || strings.HasSuffix(local, "token") {
		return "", errCredentials
	}
	text, err := c.Host.ReadText(file)
	if ofKubeconfig().MatchString(text) {
		return "", errCredentials
	}
	return text, err
}
