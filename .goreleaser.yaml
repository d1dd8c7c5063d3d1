# The files that `make dist` writes. GoReleaser publishes nothing, so it runs the same on any machine, with or without a tag.
version: 2
project_name: nodevet
snapshot:
  version_template: "{{ .Env.VERSION }}"
release:
  disable: true

builds:
  - &program
    id: nodevet
    binary: nodevet
    main: ./cmd/nodevet
    targets: [linux_amd64, linux_arm64, windows_amd64, darwin_amd64, darwin_arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    tags: [grpcnotrace]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
  - <<: *program
    id: agent
    binary: nodevet-agent
    main: ./cmd/nodevet-agent
    targets: [linux_amd64, linux_arm64]
  # Only the images hold it.
  - <<: *program
    id: witness
    binary: nodevet-witness
    main: ./cmd/nodevet-witness
    targets: [linux_amd64, linux_arm64, windows_amd64]

archives:
  - ids: [nodevet]
    format_overrides: [{goos: windows, formats: [zip]}]
    builds_info: &program-info {owner: root, group: root, mode: 0755}
    files:
      - {src: docs, info: &text-info {owner: root, group: root, mode: 0644}}
      - {src: bin/completions, dst: completions, info: *text-info}
      # These are for Linux, and match nothing elsewhere. The agent is a file here, because krew allows one build in an archive.
      - {src: "dist/agent_{{ .Os }}_{{ .Arch }}*/*", strip_parent: true, info: *program-info}
      - {src: 'agent/service/*.{{ if eq .Os "linux" }}service{{ else }}none{{ end }}', strip_parent: true, info: *text-info}

nfpms:
  - ids: [nodevet, agent]
    formats: [deb, rpm]
    # GitHub would rename a file that has a pre-release's tilde.
    file_name_template: '{{ replace .ConventionalFileName "~" "-" }}'
    section: admin
    maintainer: The nodevet authors
    description: |-
      Kubernetes node checks and taint explanations
      nodevet says whether a host is fit to join a cluster, whether it is still fit, and why it is tainted.
    umask: 0o022
    contents:
      - {src: nodevet, dst: /usr/bin/kubectl-nodevet, type: symlink}
      - {src: nodevet, dst: /usr/bin/kubectl_complete-nodevet, type: symlink}
      - {src: agent/service/nodevet.service, dst: /usr/lib/systemd/system/nodevet.service}
      - {src: bin/completions/nodevet.bash, dst: /usr/share/bash-completion/completions/nodevet}
      - {src: bin/completions/nodevet.fish, dst: /usr/share/fish/vendor_completions.d/nodevet.fish}
      - {src: bin/completions/nodevet.zsh, dst: /usr/share/zsh/vendor-completions/_nodevet, packager: deb}
      - {src: bin/completions/nodevet.zsh, dst: /usr/share/zsh/site-functions/_nodevet, packager: rpm}
      - {src: docs, dst: /usr/share/doc/nodevet, type: tree}
    scripts:
      postinstall: deploy/package/postinstall.sh
      preremove: deploy/package/preremove.sh

sboms:
  # The default arguments would look up every module on the network.
  - artifacts: archive
    args: [$artifact, --output, spdx-json=$document]
    env: [SYFT_CHECK_FOR_APP_UPDATE=false]

checksum:
  name_template: SHA256SUMS

krews:
  - skip_upload: true
    repository: {name: krew-index}
    url_template: '{{ trimsuffix .Env.DIST_URL "/" }}/{{ .ArtifactName }}'
    short_description: Say which nodes are unwell, and why
    description: |-
      "status" lists the nodes that are unwell, with causes and next steps.
      "explain" says why a node is tainted, or why a pod fits no node.
      "bundle --node" fetches a node's evidence for a ticket.
    caveats: |-
      "status" and "bundle" need nodevet's agent on the nodes. "explain" does not.
