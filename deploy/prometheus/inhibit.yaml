# Add these to Alertmanager's configuration, so that one fault on a node pages once.
inhibit_rules:
  # A host that runs out of something takes its daemons with it, and a dead runtime its kubelet.
  - source_matchers: ['alertname=~"NodevetHost(Memory|Disk|PID)Problem"']
    target_matchers: ['alertname=~"NodevetHost(Runtime|Kubelet)Problem"']
    equal: [node]
  - source_matchers: ['alertname="NodevetHostRuntimeProblem"']
    target_matchers: ['alertname="NodevetHostKubeletProblem"']
    equal: [node]

  # A known cause hides its symptoms, those from kubernetes-mixin included.
  - source_matchers: ['alertname=~"NodevetHost(Memory|Disk|PID|Runtime|Kubelet)Problem"']
    target_matchers: ['alertname=~"Nodevet(SystemTainted|FaultTaintStays|StartupTaintStuck|AgentBlind|AgentDown)|KubeNode(NotReady|Unreachable|Pressure)"']
    equal: [node]

  # A fault hides the warnings that it was coming, but not those about another resource.
  - source_matchers: ['alertname="NodevetHostMemoryProblem"']
    target_matchers: ['alertname=~"Nodevet(LowHeadroom|EvictionForecast)"', 'signal=~"(memory|allocatableMemory).*"']
    equal: [node]
  - source_matchers: ['alertname="NodevetHostDiskProblem"']
    target_matchers: ['alertname=~"Nodevet(LowHeadroom|EvictionForecast)"', 'signal=~"(nodefs|imagefs).*"']
    equal: [node]
  - source_matchers: ['alertname="NodevetHostPIDProblem"']
    target_matchers: ['alertname=~"Nodevet(LowHeadroom|EvictionForecast)"', 'signal="pid.available"']
    equal: [node]
  - source_matchers: ['alertname="NodevetHostKubeletProblem"']
    target_matchers: ['alertname=~"Nodevet(KubeletCertificateExpiring|AgentCannotPublish)"']
    equal: [node]

  # Of two alerts about one thing, the one that says more wins.
  - source_matchers: ['alertname="NodevetEvictionForecast"']
    target_matchers: ['alertname="NodevetLowHeadroom"']
    equal: [node, signal]
  - source_matchers: ['alertname=~"Nodevet(FaultTaintStays|StartupTaintStuck)"']
    target_matchers: ['alertname="NodevetSystemTainted"']
    equal: [node]
