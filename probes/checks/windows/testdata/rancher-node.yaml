# A sound node of a Rancher cluster that runs on Docker. Modelled on its installer, not captured.
release: {product: Windows Server 2019 Datacenter, build: 17763, patch: 6000, installation: Server Core}
elevated: true
locale: en-US
containers: true
timeSource: NTP
memory: {total: 17179869184, available: 9663676416}
services:
  - {name: docker, state: running, enabled: true}
  - {name: rancher-wins, state: running, enabled: true}
  - {name: hns, state: running}
  - {name: vmcompute, state: running}
  - {name: w32time, state: running, enabled: true}
adapters:
  - {name: vEthernet (Ethernet), address: 192.0.2.11}
hns: '{"Success":true,"Output":[{"Name":"vxlan0","Type":"Overlay"}]}'
paths: ['\\.\pipe\docker_engine']
engine: {edition: enterprise, os: windows}
runtimeService: docker
cni:
  10-flannel.conflist: '{"name": "vxlan0", "cniVersion": "0.2.0", "type": "flannel", "delegate": {"type": "win-overlay"}}'
