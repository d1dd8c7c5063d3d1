# What keeps a kubelet from starting. The unit tests hold nodevet to the mistakes, which are those of 1.34, and deploy/e2e/reboot
# compares nodevet with a real kubelet of each version.
#
# config is added to a working --config file. files are written under /var/lib/case, where root is the kubelet's directory.
# The host has the CPUs 0 and 1 at least, and fewer than 4000.

- {name: a gate that went, config: "featureGates: {DynamicKubeletConfig: false}", mistake: "DynamicKubeletConfig was removed by 1.26"}
- {name: a gate that went as a flag, flags: "--feature-gates=CPUManager=true", mistake: "CPUManager was removed by 1.33"}
- {name: a mistyped gate, config: "featureGates: {GracefulNodeShutdwon: true}", mistake: "did you mean GracefulNodeShutdown?"}
- {name: a gate of the future, config: "featureGates: {DefaultPodSysctls: true}", mistake: newer than this kubelet}
- {name: a locked gate, config: "featureGates: {SidecarContainers: false}", mistake: locked to true}
- {name: a locked gate at its value, config: "featureGates: {SidecarContainers: true}"}
- {name: a flag that overrides a gate, config: "featureGates: {SidecarContainers: false}", flags: "--feature-gates=SidecarContainers=true", mistake: locked to true}
- {name: a gate that has lasted, config: "featureGates: {RotateKubeletServerCertificate: true}"}
- {name: a key whose gate is off, config: "serverTLSBootstrap: true\nfeatureGates: {RotateKubeletServerCertificate: false}", mistake: needs the feature gate}
- {name: a quota period with no gate, config: "cpuCFSQuotaPeriod: 50ms", mistake: CustomCPUCFSQuotaPeriod}
- {name: a restart period with no gate, config: "crashLoopBackOff: {maxContainerRestartPeriod: 30s}", mistake: KubeletCrashLoopBackOffMax}
- {name: log queries with no gate, config: "enableSystemLogQuery: true", mistake: NodeLogQuery}

- {name: a mistyped flag, flags: --max-pod=200, mistake: "did you mean --max-pods?"}
- {name: a flag with one dash, flags: -max-pods=200, mistake: not a flag}
- {name: a flag with underscores, flags: --max_pods 200 -v 2}
- {name: a flag of the cloud providers, flags: --cloud-config=, mistake: removed in 1.34}
- {name: a flag of klog, flags: --logtostderr=true, mistake: removed in 1.26}
- {name: a flag of dockershim, flags: --cni-conf-dir=/etc/cni/net.d, mistake: removed in 1.24}
- {name: the sandbox image as a flag, flags: --pod-infra-container-image=localhost/busybox:lab}
- {name: a flag of cAdvisor, flags: --housekeeping-interval=15s --containerd=/run/containerd/containerd.sock}
- {name: a flag with no unit, flags: --runtime-request-timeout=120, mistake: a duration}
- {name: a word for a number, flags: --kube-api-qps=many, mistake: a whole number}
- {name: a lock with no file, flags: --exit-on-lock-contention, mistake: needs --lock-file}
- {name: a role as a label, flags: --node-labels=node-role.kubernetes.io/worker=, mistake: may not give its own Node}
- {name: a label with a colon, flags: "--node-labels=team=a:b", mistake: not valid in a label}
- {name: labels that are allowed, flags: "--node-labels=node.kubernetes.io/pool=a,topology.kubernetes.io/zone=z,example.com/a=b"}
- {name: a mistyped effect, flags: "--register-with-taints=a=b:NoSchedul", mistake: an effect other than}
- {name: a name for an address, flags: --address=localhost, mistake: an IP address}
- {name: hidden metrics of an old version, config: "showHiddenMetricsForVersion: '1.30'", mistake: must be 1.33}

- {name: an unknown key, config: "maxpods: many\nnoSuchKey: {a: 1}"}
- name: the zeros that kubeadm writes
  config: |
    authorization: {mode: Webhook, webhook: {cacheAuthorizedTTL: 0s}}
    cpuManagerReconcilePeriod: 0s
    syncFrequency: 0s
    shutdownGracePeriod: 0s
    imageMaximumGCAge: 0s
    crashLoopBackOff: {}
    memorySwap: {}
    logging: {verbosity: 0}
- {name: a number for a duration, config: "runtimeRequestTimeout: 120", mistake: a duration}
- {name: a word for a switch, config: 'serializeImagePulls: "no"', mistake: true or false}
- {name: a switch inside a group, config: "authorization: {webhook: {cacheAuthorizedTTL: 5}}", mistake: cacheAuthorizedTTL}
- {name: one log file, config: "containerLogMaxFiles: 1", mistake: at least 2}
- {name: a log size with a wrong unit, config: "containerLogMaxSize: 50MB", mistake: a quantity}
- {name: a negative rate, config: "registryPullQPS: -1", mistake: at least 0}
- {name: a mark out of range, config: "iptablesDropBit: 32", mistake: from 0 to 31}
- {name: parallel pulls in series, config: "maxParallelImagePulls: 4\nserializeImagePulls: true", mistake: must be false}
- {name: parallel pulls, config: "maxParallelImagePulls: 4"}
- {name: an image age below the least, config: "imageMaximumGCAge: 1m", mistake: more than}
- {name: a hairpin mode, config: "hairpinMode: hairpin", mistake: hairpin-veth}
- {name: a mode in lower case, config: "authorization: {mode: webhook}", mistake: Webhook}
- {name: a topology policy, config: "topologyManagerPolicy: single-numa", mistake: single-numa-node}
- {name: a version of TLS, config: "tlsMinVersion: TLS12", mistake: VersionTLS12}
- {name: a cipher by OpenSSL's name, config: "tlsCipherSuites: [ECDHE-RSA-AES128-GCM-SHA256]", mistake: no cipher suite}
- {name: the ciphers of the CIS benchmark, config: "tlsCipherSuites: [TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305]"}
- {name: a sysctl of the whole host, config: "allowedUnsafeSysctls: [vm.max_map_count]", mistake: vm.max_map_count}
- {name: sysctls of a pod, config: "allowedUnsafeSysctls: [net.core.somaxconn, 'kernel.msg*']"}

- {name: a missing authority, flags: --client-ca-file=/no/such.crt, mistake: "/no/such.crt, which does not exist"}
- {name: an empty authority, files: {ca.crt: ""}, flags: --client-ca-file=/var/lib/case/ca.crt, mistake: holds no certificate}
- {name: a missing key, flags: --tls-private-key-file=/no/such.key, mistake: /no/such.key}
- {name: a certificate of another key, flags: --tls-cert-file=/lab/ca.crt, mistake: no certificate for the key}
- {name: a damaged kubeconfig, files: {kubeconfig: "clusters: ["}, flags: --kubeconfig=/var/lib/case/kubeconfig, mistake: not a valid kubeconfig}
- name: a kubeconfig whose certificate has gone
  files:
    kubeconfig: |
      {kind: Config, apiVersion: v1, current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}],
       clusters: [{name: a, cluster: {server: "https://10.96.0.1"}}], users: [{name: a, user: {client-certificate: gone.pem, client-key: gone.pem}}]}
  flags: --kubeconfig=/var/lib/case/kubeconfig
  mistake: /var/lib/case/gone.pem
- {name: a missing credential provider, flags: --image-credential-provider-config=/no/such.yaml --image-credential-provider-bin-dir=/bin, mistake: /no/such.yaml}

- {name: a static policy with no reservation, config: "cpuManagerPolicy: static", mistake: needs reservedSystemCPUs}
- {name: a static policy on a new node, config: "cpuManagerPolicy: static\nkubeReserved: {cpu: 500m}"}
- name: a static policy over an old checkpoint
  config: "cpuManagerPolicy: static\nkubeReserved: {cpu: 500m}"
  files: {root/cpu_manager_state: '{"policyName":"none","defaultCpuSet":"","checksum":1353318690}'}
  mistake: cpu_manager_state was written under the policy none
- {name: an empty checkpoint, files: {root/cpu_manager_state: ""}, mistake: is damaged}
- {name: an empty checkpoint of memory, files: {root/memory_manager_state: ""}, mistake: memory_manager_state is damaged}
- {name: options with no policy, config: "cpuManagerPolicyOptions: {full-pcpus-only: 'true'}", mistake: to be static}
- {name: a CPU that is not there, flags: --reserved-cpus=4000, mistake: this host's CPUs}
- {name: a list of CPUs that is not one, flags: --reserved-cpus=first, mistake: a list of CPUs}
- {name: more CPU than there is, config: "kubeReserved: {cpu: '4000'}", mistake: set aside more}
- {name: more memory than there is, config: "systemReserved: {memory: 900Ti}", mistake: set aside}
- {name: static memory with no reservation, config: "memoryManagerPolicy: Static", mistake: needs reservedMemory}
