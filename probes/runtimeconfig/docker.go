package runtimeconfig

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"nodevet/probes/host"
)

// dockerd is the program on disk, and the command line that it will be given.
type dockerd struct {
	host    *host.Host
	program string
	args    []string
	release Release
}

// Docker reads the daemon.json that a command line names. A file that cannot be read is an error.
func Docker(h *host.Host, program string, args []string, release Release) (Config, error) {
	named := option(args, "--config-file")
	file := cmp.Or(named, host.ForOS("/etc/docker/daemon.json", `C:\ProgramData\docker\config\daemon.json`))
	var config Config
	var settings table
	switch text, err := h.ReadText(file); {
	case errors.Is(err, fs.ErrNotExist) && named != "":
		config.Mistake = fmt.Errorf("its command line names %s: %w", file, fs.ErrNotExist)
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return config, err
	default:
		settings, err = parseJSON(text, release)
		d := dockerd{h, program, args, release}
		config.Files, config.Mistake = []string{file}, in(file, cmp.Or(err, d.checkEncoding(file), d.checkKeys(settings), d.checkValues(settings)))
	}
	config.DataDir = cmp.Or(option(args, "--data-root"), at[string](settings, "data-root"), at[string](settings, "graph"), "/var/lib/docker")
	for _, setting := range append(texts(settings, "exec-opts"), option(args, "--exec-opt")) {
		if driver, found := strings.CutPrefix(setting, "native.cgroupdriver="); found {
			config.CgroupDriver = driver
			config.Mistake = cmp.Or(config.Mistake, in(file, oneOf("cgroup driver", driver, "systemd", "cgroupfs")))
		}
	}
	return config, nil
}

// parseJSON keeps the file's text out of its error, since that may hold a proxy's password.
func parseJSON(text string, release Release) (settings table, err error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	if release.From(23, 0) {
		err = json.Unmarshal([]byte(text), &settings)
	} else { // It stops reading after the first value.
		err = json.NewDecoder(strings.NewReader(text)).Decode(&settings)
	}
	if syntax, placed := errors.AsType[*json.SyntaxError](err); placed {
		return nil, fmt.Errorf("line %d is not valid JSON", 1+strings.Count(text[:max(syntax.Offset-1, 0)], "\n"))
	} else if err != nil {
		return nil, errors.New("it must hold one JSON object")
	}
	return settings, nil
}

func (d dockerd) checkEncoding(file string) error {
	if data, _ := d.host.ReadFile(file); d.release.Before(23, 0) && len(data) > 0 && data[0] >= 0xef {
		return fmt.Errorf("it starts with a byte-order mark, which Docker %s cannot read", d.release)
	}
	return nil
}

// checkKeys needs no list of Docker's options: the program holds the name of each one that it knows.
func (d dockerd) checkKeys(settings table) error {
	flat := table{}
	for key, value := range settings {
		whole := strings.Fields("cluster-store-opts default-network-opts log-opts runtimes default-ulimits features builder")
		if inner, isTable := value.(table); isTable && !slices.Contains(whole, key) {
			maps.Copy(flat, inner)
		} else {
			flat[key] = value
		}
	}
	const mostKeys = 150 // Docker has fewer, and each costs a search.
	if len(flat) > mostKeys {
		return fmt.Errorf("it has %d options, which is more than Docker knows", len(flat))
	}
	for _, key := range sortedKeys(flat) {
		if flag := d.flagFor(key); flag != "" {
			return fmt.Errorf("%s is set both there and by the flag %s", key, flag)
		}
		if dockerKinds().of(key) != "" {
			continue
		}
		if known, err := d.host.ProgramHolds(d.program, key); err == nil && !known {
			return fmt.Errorf("this Docker has no option %q", key)
		}
	}
	return nil
}

// flagFor returns the flag on the command line that sets the same as a key, if there is one.
func (d dockerd) flagFor(key string) string {
	names := map[string][]string{"hosts": {"-H"}, "debug": {"-D"}, "storage-driver": {"-s"}, "log-level": {"-l"}, "bridge": {"-b"}, "group": {"-G"}, "pidfile": {"-p"}}[key]
	singular := strings.TrimSuffix(strings.Replace(key, "registries", "registry", 1), "s")
	names = append(names, "--"+key, "--"+singular)
	for _, arg := range d.args {
		if flag, _, _ := strings.Cut(arg, "="); slices.Contains(names, flag) {
			return flag
		}
	}
	return ""
}

func dockerKinds() kinds {
	return kinds{
		aSwitch: "debug experimental live-restore iptables ip-forward ip-masq ipv6 icc userland-proxy selinux-enabled tls tlsverify init no-new-privileges",
		aNumber: "mtu max-concurrent-downloads max-concurrent-uploads shutdown-timeout",
		aText:   "log-driver log-level storage-driver data-root exec-root bip bridge fixed-cidr default-runtime cgroup-parent metrics-addr",
		aList:   "exec-opts storage-opts hosts labels dns dns-opts dns-search registry-mirrors insecure-registries default-address-pools",
		aTable:  "log-opts runtimes default-ulimits features",
	}
}

func (d dockerd) checkValues(settings table) error {
	if err := cmp.Or(dockerKinds().check(settings), logLevel("log-level", at[string](settings, "log-level")), checkAddresses(settings)); err != nil {
		return err
	}
	logOptions := at[table](settings, "log-opts")
	for _, key := range sortedKeys(logOptions) {
		if kindOf(logOptions[key]) != aText {
			return fmt.Errorf("%s in log-opts must be %s", key, aText)
		}
	}
	driver, runtime := at[string](settings, "storage-driver"), at[string](settings, "default-runtime")
	switch removedIn := map[string]int{"aufs": 24, "overlay": 24, "devicemapper": 25}[driver]; {
	case removedIn > 0 && d.release.From(removedIn, 0):
		return fmt.Errorf("the storage driver %s was removed in Docker %d", driver, removedIn)
	case settings["graph"] != nil && d.release.From(23, 0):
		return errors.New("graph is called data-root from Docker 23")
	case runtime != "" && runtime != "runc" && !strings.Contains(runtime, ".") && at[table](settings, "runtimes", runtime) == nil && option(d.args, "--add-runtime") == "":
		return fmt.Errorf("default-runtime is %q, which is not under runtimes", runtime)
	}
	return nil
}

func checkAddresses(settings table) error {
	for _, mirror := range texts(settings, "registry-mirrors") {
		if parsed, err := url.Parse(mirror); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return errors.New("each of registry-mirrors must start with https:// or http://")
		}
	}
	for _, key := range []string{"bip", "fixed-cidr"} {
		if _, err := netip.ParsePrefix(at[string](settings, key)); err != nil && at[string](settings, key) != "" {
			return fmt.Errorf("%s must be an address with a prefix length, such as 172.26.0.1/16", key)
		}
	}
	for _, server := range texts(settings, "dns") {
		if _, err := netip.ParseAddr(server); err != nil {
			return errors.New("each of dns must be an IP address")
		}
	}
	return nil
}
