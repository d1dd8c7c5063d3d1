# What npdStockConditions adds to npdConfigs. The names, reasons, messages and thresholds are those that alerts on
# node-problem-detector expect. The patterns are nodevet's own, and also fit the wording of newer kernels and systemd.
stock-kernel:
  plugin: kmsg
  source: kernel-monitor
  lookback: 5m
  conditions:
    - {type: KernelDeadlock, reason: KernelHasNoDeadlock, message: kernel has no deadlock}
    - {type: XfsShutdown, reason: XfsHasNotShutDown, message: XFS has not shutdown}
    - {type: CperHardwareErrorFatal, reason: CperHardwareHasNoFatalError, message: UEFI CPER has no fatal error}
  rules:
    - {condition: KernelDeadlock, reason: DockerHung, pattern: 'INFO: task dockerd?:\d+ blocked (in I/O wait )?for more than \d+ seconds\.?'}
    - {condition: XfsShutdown, reason: XfsHasShutdown, pattern: 'XFS \(\S+\): .*(Shutting down filesystem|has been shut down due to log error).*'}
    - {condition: CperHardwareErrorFatal, reason: CperHardwareErrorFatal, pattern: '\[Hardware Error\]: +event severity: fatal'}
stock-readonly:
  plugin: kmsg
  source: readonly-monitor
  lookback: 5m
  conditions:
    - {type: ReadonlyFilesystem, reason: FilesystemIsNotReadOnly, message: Filesystem is not read-only}
  rules:
    - {condition: ReadonlyFilesystem, reason: FilesystemIsReadOnly, pattern: '(.*[Rr]emounting filesystem read-only|BTRFS info \(device .*\): forced readonly)'}
stock-docker:
  plugin: journald
  source: docker-monitor
  pluginConfig: {source: dockerd}
  lookback: 5m
  conditions:
    - {type: CorruptDockerOverlay2, reason: NoCorruptDockerOverlay2, message: docker overlay2 is functioning properly}
  rules:
    - {condition: CorruptDockerOverlay2, reason: CorruptDockerOverlay2, pattern: 'readlink \S*/overlay2\S*: invalid argument.*'}
stock-counters:
  plugin: custom
  source: systemd-monitor
  conditions:
    - {type: FrequentKubeletRestart, reason: NoFrequentKubeletRestart, message: kubelet is functioning properly}
    - {type: FrequentContainerdRestart, reason: NoFrequentContainerdRestart, message: containerd is functioning properly}
    - {type: FrequentDockerRestart, reason: NoFrequentDockerRestart, message: docker is functioning properly}
    - {type: FrequentUnregisterNetDevice, reason: NoFrequentUnregisterNetDevice, message: node is functioning properly}
  # systemd counts only the restarts that nobody asked for.
  rules:
    - condition: FrequentKubeletRestart
      reason: FrequentKubeletRestart
      path: log-counter
      args: [--journald-source=systemd, --lookback=20m, --delay=5m, --count=5, '--pattern=kubelet\.service(: Scheduled restart job| holdoff time over).*']
    - condition: FrequentContainerdRestart
      reason: FrequentContainerdRestart
      path: log-counter
      args: [--journald-source=systemd, --lookback=20m, --count=5, '--pattern=containerd\.service(: Scheduled restart job| holdoff time over).*']
    - condition: FrequentDockerRestart
      reason: FrequentDockerRestart
      path: log-counter
      args: [--journald-source=systemd, --lookback=20m, --count=5, '--pattern=(?m:^)docker\.service(: Scheduled restart job| holdoff time over).*']
    - condition: FrequentUnregisterNetDevice
      reason: UnregisterNetDevice
      path: log-counter
      args: [--journald-source=kernel, --lookback=20m, --count=3, '--pattern=unregister_netdevice: waiting for \S+ to become free.*']
stock-health:
  plugin: custom
  source: health-checker
  pluginConfig: {invoke_interval: 10s}
  conditions:
    - {type: KubeletUnhealthy, reason: KubeletIsHealthy, message: kubelet on the node is functioning properly}
    - {type: ContainerRuntimeUnhealthy, reason: ContainerRuntimeIsHealthy, message: Container runtime on the node is functioning properly}
  rules:
    - {condition: KubeletUnhealthy, reason: KubeletUnhealthy, path: health-checker, args: [--component=kubelet, --enable-repair=false]}
    - {condition: ContainerRuntimeUnhealthy, reason: ContainerdUnhealthy, path: health-checker, args: [--component=cri, --enable-repair=false]}
