//go:build e2e && long && linux

package packages

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"nodevet/deploy/e2e/internal/lab"
)

const (
	// The API server's address and certificate serve the registry too.
	registry   = "10.96.0.1:5000"
	repository = registry + "/some-owner/nodevet"
	preRelease = "0.3.0-rc.1"
	image      = repository + ":" + preRelease
	// The user Some-Owner has the password "token".
	passwords = "Some-Owner:$2b$04$PBRotqUDiNxI5FZxEHbR/uTOFzLEUDP5tEj4pFyDjAfgr/GI98qmC"
)

// runner stands in for GitHub's: it runs scripts in a checkout, on the lab's network, which has no way out.
type runner struct {
	cluster        *lab.Lab
	checkout, home string
}

func (r runner) sh(t *testing.T, script string) string {
	t.Helper()
	cmd := r.cluster.InNetwork("bash", "-eo", "pipefail", "-c", script)
	cmd.Dir = r.checkout
	cmd.Env = append(os.Environ(), "PATH="+r.home+":"+lab.Tools()+"/release/bin:"+os.Getenv("PATH"),
		"GITHUB_SERVER_URL=https://github.example", "GITHUB_REPOSITORY=Some-Owner/NodeVet", "GITHUB_ACTOR=Some-Owner",
		"GITHUB_REF_NAME=v"+preRelease, "GH_TOKEN=token", "REGISTRY="+registry,
		"HOST_PROCESS_BASE="+registry+"/base:host-process", "NANO_SERVER="+registry+"/base",
		"SSL_CERT_FILE="+r.cluster.Dir+"/pki/ca.crt", "KUBECONFIG="+r.cluster.Dir+"/pki/api.kubeconfig",
		"DOCKER_CONFIG="+r.home, "HELM_CONFIG_HOME="+r.home, "HELM_CACHE_HOME="+r.home)
	return lab.Run(t, cmd).OK(t)
}

// startRegistry serves one store, with these settings besides.
func (r runner) startRegistry(t *testing.T, settings string) *lab.Process {
	t.Helper()
	config := filepath.Join(r.home, "registry.yaml")
	lab.Must(t, os.WriteFile(config, []byte(`version: 0.1
storage: {filesystem: {rootdirectory: `+r.home+`/store}}
http: {addr: "`+registry+`", tls: {certificate: `+r.cluster.Dir+`/pki/api.crt, key: `+r.cluster.Dir+`/pki/api.key}}
`+settings), 0o600))
	process := lab.Background(t, r.cluster.InNetwork("docker-registry", "serve", config))
	lab.Eventually(t, lab.Timeout, func() error {
		conn, err := r.cluster.Dial(t.Context(), "tcp", registry)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return process
}

// runWorkflow runs the workflow's own scripts, with empty Windows bases, and a gh that only copies its files to published/.
func (r runner) runWorkflow(t *testing.T) {
	t.Helper()
	r.sh(t, `git init -q; git add .; git -c user.name=lab -c user.email=lab@example.com commit -qm Release
		git tag $GITHUB_REF_NAME; git checkout -q $GITHUB_REF_NAME; git remote add origin $GITHUB_SERVER_URL/$GITHUB_REPOSITORY`)
	open := r.startRegistry(t, "")
	r.sh(t, `for base in host-process:10.0.17763.1 ltsc2019:10.0.17763.1 ltsc2022:10.0.20348.1 ltsc2025:10.0.26100.1; do
		crane append --new_layer <(tar -c -T /dev/null) --new_tag $NANO_SERVER:${base%:*}
		crane mutate $NANO_SERVER:${base%:*} --set-platform windows/amd64:${base#*:}
	done; mkdir published`)
	open.Stop()
	lab.Must(t, os.WriteFile(filepath.Join(r.home, "gh"), []byte(`#!/bin/sh
echo "$@" >../gh-arguments
for file; do [ ! -f "$file" ] || cp "$file" ../published; done`), 0o700))
	lab.Must(t, os.WriteFile(filepath.Join(r.home, "passwords"), []byte(passwords), 0o600))
	defer r.startRegistry(t, "auth: {htpasswd: {realm: lab, path: "+r.home+"/passwords}}").Stop()

	var workflow struct {
		Jobs struct {
			Release struct{ Steps []struct{ Run string } }
		}
	}
	lab.Must(t, yaml.Unmarshal([]byte(lab.ReadFile(t, ".github/workflows/release.yaml")), &workflow))
	for _, step := range workflow.Jobs.Release.Steps {
		r.sh(t, step.Run)
	}
}

func TestTheReleaseWorkflow(t *testing.T) {
	r := runner{lab.Start(t), checkout(t, "linux_amd64", "linux_arm64", "windows_amd64"), t.TempDir()}
	r.runWorkflow(t)
	// The owner makes the packages public.
	r.startRegistry(t, "")
	published := filepath.Join(r.checkout, "published")

	t.Run("the release has every file", func(t *testing.T) {
		contains(t, r.sh(t, "cat gh-arguments"), "release create v"+preRelease+" --repo Some-Owner/NodeVet", "--prerelease=true")
		contains(t, sh(t, published, "sha256sum --check SHA256SUMS"), "nodevet_"+preRelease+"_arm64.deb: OK", "nodevet-"+preRelease+"-1.aarch64.rpm: OK",
			"_windows_amd64.zip.sbom.json: OK", "nodevet-"+preRelease+".tgz: OK", "nodevet.yaml: OK", "krew.yaml: OK")
		contains(t, sh(t, published, "dpkg-deb --field *_amd64.deb Version"), "0.3.0~rc.1")
		contains(t, sh(t, published, "jq -r '.packages[].name' *_linux_arm64.tar.gz.sbom.json"), "k8s.io/client-go", "stdlib")
		contains(t, sh(t, published, "cat notes.md"), "### Before you upgrade")
		krewManifestFits(t, published, "krew.yaml", preRelease, "https://github.example/Some-Owner/NodeVet/releases/download/v"+preRelease)
	})
	t.Run("the manifest names the images", func(t *testing.T) {
		named := strings.Fields(sh(t, published, "sed -n 's/^ *image: //p' nodevet.yaml | LC_ALL=C sort -u"))
		if want := []string{image, image + "-windows"}; !slices.Equal(named, want) {
			t.Errorf("got %q, want %q", named, want)
		}
	})
	t.Run("each image holds its platform's programs", func(t *testing.T) { imagesFitTheirPlatforms(t, r) })
	t.Run("the notes install it on a node that has no image", func(t *testing.T) {
		node := r.cluster.AddNode(t, "w1")
		node.Sh(t, "cp /lab/ca.crt /etc/ssl/certs/lab.pem; svc stop containerd; svc start containerd")
		r.sh(t, "PATH="+lab.Tools()+"/k8s/bin:$PATH; eval \"$(grep -E '^(kubectl|helm) ' published/notes.md)\"")
		node.AwaitAgent(t)
		r.cluster.Kubectl(t, "rollout", "status", "--namespace", "nodevet", "daemonset/nodevet-witness", "--timeout", lab.Timeout.String())
		contains(t, r.cluster.Kubectl(t, "get", "events", "--namespace", "nodevet"), `Successfully pulled image "`+image+`"`)
		contains(t, r.cluster.Kubectl(t, "exec", "--namespace", "nodevet", "daemonset/nodevet", "--", "nodevet", "version"), "nodevet "+preRelease)
		node.AwaitCondition(t, "HostDiskProblem", "False")
	})
}

func imagesFitTheirPlatforms(t *testing.T, r runner) {
	t.Helper()
	const platforms = ` | jq -j '.manifests[].platform | "\(.os)/\(.architecture):\(."os.version" // "") "'`
	contains(t, r.sh(t, "crane manifest "+image+platforms), "linux/amd64: linux/arm64: ")
	contains(t, r.sh(t, "crane manifest "+image+"-windows-witness"+platforms),
		"windows/amd64:10.0.17763.1 windows/amd64:10.0.20348.1 windows/amd64:10.0.26100.1 ")

	for _, want := range []struct{ image, os, arch, files, dockerfile string }{
		{image, "linux", "amd64", "nodevet nodevet-agent nodevet-witness", "Dockerfile"},
		{image, "linux", "arm64", "nodevet nodevet-agent nodevet-witness", "Dockerfile"},
		{image + "-windows", "windows", "amd64", "Files/nodevet.exe Files/nodevet-witness.exe", "Dockerfile.windows"},
		{image + "-windows-witness", "windows", "amd64", "Files/nodevet-witness.exe", ""},
	} {
		root, source := t.TempDir(), " --platform "+want.os+"/"+want.arch+" "+want.image
		r.sh(t, "crane export"+source+" | tar -x -C "+root)
		for file := range strings.FieldsSeq(want.files) {
			contains(t, sh(t, root, "go version -m "+file), "GOOS="+want.os, "GOARCH="+want.arch)
		}
		if want.dockerfile != "" {
			settings := r.sh(t, "crane config"+source+` | jq -r '.config | "ENV \(.Env[])", "ENTRYPOINT \(.Entrypoint)"'`)
			contains(t, unquote(lab.ReadFile(t, want.dockerfile)), strings.SplitAfter(unquote(settings), "\n")...)
		}
	}
}

var unquote = strings.NewReplacer(`"`, "", `\\`, `\`).Replace
