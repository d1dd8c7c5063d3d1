# A fresh Windows Server 2019 host with Docker CE, which Rancher refused with "Only support with Docker EE".
# The build, the memory and the engine are those of the public report. The rest is what a new install has.
release: {product: Windows Server 2019 Datacenter, build: 17763, patch: 107, installation: Server}
elevated: true
desktop: true
locale: en-US
containers: true
timeSource: NTP
memory: {total: 8589934592, available: 6442450944}
paths: ['\\.\pipe\docker_engine']
services:
  - {name: docker, state: running, enabled: true}
  - {name: hns, state: running}
  - {name: vmcompute, state: running}
  - {name: w32time, state: running, enabled: true}
adapters:
  - {name: Ethernet, address: 192.0.2.10}
  - {name: vEthernet (nat), address: 172.24.0.1}
hns: '{"Success":true,"Output":[{"Name":"nat","Type":"nat","Subnets":[{"AddressPrefix":"172.24.0.0/20","GatewayAddress":"172.24.0.1"}]}]}'
engine: {endpoint: '\\.\pipe\docker_engine', edition: community, platform: Docker Engine - Community, version: 19.03.2, os: windows}
runtimeService: docker
