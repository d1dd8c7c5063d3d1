# A sound AKS node, whose boot task starts the kubelet. Modelled on its installer, not captured.
release: {product: Windows Server 2022 Datacenter, build: 20348, patch: 6000, installation: Server Core}
elevated: true
locale: en-US
containers: true
timeSource: NTP
memory: {total: 17179869184, available: 9663676416}
services:
  - {name: containerd, state: running, enabled: true}
  - {name: kubelet, state: running}
  - {name: hns, state: running}
  - {name: vmcompute, state: running}
  - {name: w32time, state: running, enabled: true}
adapters:
  - {name: vEthernet (Ethernet), address: 192.0.2.11}
hns: '{"Success":true,"Output":[{"Name":"azure","Type":"L2Bridge"}]}'
runtimeService: containerd
cni:
  10-azure.conflist: '{"name": "azure", "cniVersion": "0.3.0", "plugins": [{"type": "azure-vnet"}]}'
