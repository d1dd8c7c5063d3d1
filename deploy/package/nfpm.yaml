# Read from the directory that dist.sh stages.
name: nodevet
version: ${VERSION}
arch: ${ARCH}
section: admin
maintainer: The nodevet authors
description: |-
  Kubernetes node checks and taint explanations
  nodevet says whether a host is fit to join a cluster, whether it is still fit, and why it is tainted.
umask: 0o022
contents:
  - {src: nodevet, dst: /usr/bin/nodevet, file_info: {mode: 0755}}
  - {src: nodevet-agent, dst: /usr/bin/nodevet-agent, file_info: {mode: 0755}}
  - {src: nodevet, dst: /usr/bin/kubectl-nodevet, type: symlink}
  - {src: nodevet, dst: /usr/bin/kubectl_complete-nodevet, type: symlink}
  - {src: nodevet.service, dst: /usr/lib/systemd/system/nodevet.service}
  - {src: completions/nodevet.bash, dst: /usr/share/bash-completion/completions/nodevet}
  - {src: completions/nodevet.fish, dst: /usr/share/fish/vendor_completions.d/nodevet.fish}
  - {src: completions/nodevet.zsh, dst: /usr/share/zsh/vendor-completions/_nodevet, packager: deb}
  - {src: completions/nodevet.zsh, dst: /usr/share/zsh/site-functions/_nodevet, packager: rpm}
  - {src: docs, dst: /usr/share/doc/nodevet, type: tree}
scripts:
  postinstall: postinstall.sh
  preremove: preremove.sh
