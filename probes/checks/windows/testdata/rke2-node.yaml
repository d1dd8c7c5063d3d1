# A sound RKE2 node, whose one service runs containerd and the kubelet. Modelled on its installer, not captured.
release: {product: Windows Server 2022 Datacenter, build: 20348, patch: 6000, installation: Server Core}
elevated: true
locale: en-US
containers: true
timeSource: NTP
memory: {total: 17179869184, available: 9663676416}
services:
  - {name: rke2, state: running, enabled: true}
  - {name: hns, state: running}
  - {name: vmcompute, state: running}
  - {name: w32time, state: running, enabled: true}
adapters:
  - {name: vEthernet (Ethernet), address: 192.0.2.11}
hns: '{"Success":true,"Output":[{"Name":"Calico","Type":"Overlay"}]}'
processes: [{pid: 70, name: kubelet}, {pid: 71, name: containerd}]
runtimeService: rke2
cni:
  10-calico.conf: '{"name": "Calico", "cniVersion": "0.3.1", "type": "calico"}'
