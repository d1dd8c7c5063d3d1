# The tools that make and check a release, for micromamba. The workflow and `make tools` both install these.
name: release
channels: [conda-forge]
dependencies:
  - actionlint=1.7.12
  - crane=0.21.6
  - goreleaser=2.11.2
  - kubernetes-helm=4.2.0
  - syft=1.44.0
