package describe

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nodevet/probes/description"
	"nodevet/probes/host"
)

// registries describes each registry that has a directory of its own, and the CAs that the runtime's config names.
func (r *Reader) registries(ctx context.Context, s *sheet) {
	dirs := []string{host.ForOS("/etc/containerd/certs.d", `C:\Program Files\containerd\certs.d`)}
	for _, setting := range s.follows(description.Runtime) {
		if strings.HasSuffix(setting.Name, "registry.config_path") {
			dirs = filepath.SplitList(setting.Value)
		} else if _, registry, found := strings.Cut(setting.Name, "registry.configs."); found && strings.HasSuffix(registry, ".tls.ca_file") {
			s.addCAs(strings.TrimSuffix(registry, ".tls.ca_file"), setting.Value)
		}
	}
	dirs = append(dirs, host.ForOS("/etc/docker/certs.d", `C:\ProgramData\docker\certs.d`), "/etc/containers/certs.d")
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		for _, registry := range s.list(dir) {
			s.setRegistry(registry)
		}
	}
	if r.Runtime.Program(ctx) == "crio" {
		for _, file := range append([]string{"/etc/containers/registries.conf"}, s.list("/etc/containers/registries.conf.d", ".conf")...) {
			parsed, from := s.parse(file, parseTOML)
			delete(parsed, "aliases")
			s.setTree(path.Base(file)+" ", parsed, from)
		}
	}
}

func (s *sheet) setRegistry(dir string) {
	registry, files := path.Base(dir), s.list(dir, ".crt")
	parsed, from := s.parse(dir+"/hosts.toml", parseTOML)
	s.setTree(registry+" ", parsed, from)
	// A mirror that has no options is an empty table, which holds no value.
	if mirrors, _ := parsed["host"].(tree); len(mirrors) > 0 {
		s.set(registry+" hosts", strings.Join(slices.Sorted(maps.Keys(mirrors)), ","), from)
	}
	flatten("", parsed, func(name string, value *string) {
		if value == nil || name != "ca" && !strings.HasSuffix(name, ".ca") {
			return
		}
		for file := range strings.SplitSeq(*value, ",") {
			if !filepath.IsAbs(file) {
				file = dir + "/" + file
			}
			files = append(files, file)
		}
	})
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		s.addCAs(registry, file)
	}
}

// addCAs records what a file that should hold a registry's CA does hold. The file's name is no part of that.
func (s *sheet) addCAs(registry, file string) {
	text, from, found := s.file(file)
	var held []string
	eachCertificate([]byte(text), func(der []byte) { held = append(held, subjectOf(der)+" ("+fingerprint(der)+")") })
	switch {
	case !found:
		held, from = []string{"a missing file"}, origin{source: file}
	case len(held) == 0:
		held = []string{"a file with no certificate"}
	}
	name := registry + " CA"
	if before, more := s.settings[name]; more {
		held = append(held, strings.Split(before.Value, ", ")...)
	}
	slices.Sort(held)
	s.setPlain(name, strings.Join(slices.Compact(held), ", "), from)
}

func eachCertificate(data []byte, visit func(der []byte)) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			visit(block.Bytes)
		}
	}
}

func subjectOf(der []byte) string {
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return "a damaged certificate"
	}
	return cmp.Or(certificate.Subject.CommonName, certificate.Subject.String())
}

func isCA(der []byte) bool {
	certificate, err := x509.ParseCertificate(der)
	return err == nil && certificate.IsCA
}

// trustCache spares the parsing of 150 certificates while the bundle and its directory stay as they were.
type trustCache struct {
	stamp    string
	settings map[string]description.Setting
}

// trustedCAs describes what a Go program such as the runtime trusts: the bundle, and the files in /etc/ssl/certs. The CAs
// that came with the OS are one setting, and each of the others is its own.
func (r *Reader) trustedCAs(_ context.Context, s *sheet) {
	const looseDir = "/etc/ssl/certs"
	bundle := r.Host.FirstPresent("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem")
	if bundle == "" {
		return
	}
	var stamp strings.Builder
	for _, name := range []string{bundle, looseDir} {
		if info, err := r.Host.Stat(name); s.ok(err) {
			fmt.Fprintln(&stamp, info.Size(), info.ModTime().UnixNano())
		}
	}
	if stamp.String() == r.trust.stamp {
		s.settings = r.trust.settings
		return
	}
	files := []string{bundle}
	entries, err := r.Host.ReadDir(looseDir)
	s.ok(err)
	for _, entry := range entries {
		// The links are to what the bundle holds already.
		if file := looseDir + "/" + entry.Name(); entry.Type().IsRegular() && file != bundle {
			files = append(files, file)
		}
	}
	if s.setCAs(files); s.err == nil {
		r.trust = trustCache{stamp.String(), s.settings}
	}
}

func (s *sheet) setCAs(files []string) {
	shipped := s.certificatesIn("/usr/share/ca-certificates/mozilla", "/usr/share/pki/ca-trust-source", "/usr/share/pki/trust")
	added := s.certificatesIn("/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors", "/etc/pki/trust/anchors")
	var (
		usual  []string
		bundle origin
	)
	for i, file := range files {
		text, from, _ := s.file(file)
		if i == 0 {
			bundle = from
		}
		eachCertificate([]byte(text), func(der []byte) {
			id := fingerprint(der)
			// An OS that keeps no list of its own CAs is taken to have shipped the bundle, but for what was added in the usual way.
			if shipped[id] != "" || len(shipped) == 0 && added[id] == "" && i == 0 {
				usual = append(usual, id)
			} else if i == 0 || isCA(der) { // A package leaves a server's own certificate there.
				s.setPlain("CA "+subjectOf(der)+" ("+id+")", description.Present, origin{cmp.Or(added[id], file), from.modified})
			}
		})
	}
	usual = slices.Compact(slices.Sorted(slices.Values(usual)))
	s.setPlain(description.ShippedCAs, fmt.Sprintf("%d (%s)", len(usual), fingerprint([]byte(strings.Join(usual, "")))), bundle)
}

// certificatesIn maps fingerprints to their files.
func (s *sheet) certificatesIn(dirs ...string) map[string]string {
	found := map[string]string{}
	for _, dir := range dirs {
		for _, file := range s.list(dir, ".crt", ".pem", ".p11-kit") {
			data, err := s.host.ReadFile(file)
			if s.ok(err) {
				eachCertificate(data, func(der []byte) { found[fingerprint(der)] = file })
			}
		}
	}
	return found
}
