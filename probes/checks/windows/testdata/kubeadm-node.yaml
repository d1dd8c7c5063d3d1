# A sound Windows Server 2022 node under kubeadm, containerd and Calico. Modelled on their installers, not captured.
release: {product: Windows Server 2022 Datacenter, build: 20348, patch: 2700, installation: Server Core}
elevated: true
locale: de-DE
containers: true
timeSource: NT5DS
memory: {total: 17179869184, available: 9663676416}
services:
  - {name: containerd, state: running, enabled: true}
  - {name: kubelet, state: running, enabled: true}
  - {name: hns, state: running}
  - {name: vmcompute, state: stopped}
  - {name: w32time, state: stopped}
adapters:
  - {name: vEthernet (Ethernet), address: 192.0.2.11}
hns: '{"Success":true,"Output":[{"Name":"External","Type":"Overlay"},{"Name":"Calico","Type":"Overlay"}]}'
runtimeService: containerd
cni:
  10-calico.conf: '{"name": "Calico", "windows_use_single_network": true, "cniVersion": "0.3.1", "type": "calico"}'
  calico-kubeconfig: 'kind: Config'
