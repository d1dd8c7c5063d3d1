# What keeps dockerd from starting, used as containerd.yaml is. The mistakes are those of Docker 20.10.
# Its command line has -H, --data-root, --exec-root, --pidfile, --iptables and --bridge.

- {name: an empty object, config: "{}"}
- name: a usual file
  config: '{"log-driver": "json-file", "log-opts": {"max-size": "100m"}, "exec-opts": ["native.cgroupdriver=cgroupfs"], "live-restore": false,
    "registry-mirrors": ["https://mirror.example"], "default-shm-size": "64M", "features": {"buildkit": true}}'
- {name: a comma at the end, config: "{\n\"debug\": true,\n}", mistake: line 3 is not valid JSON}
- {name: a comment, config: "{\n# quiet\n}", mistake: line 2}
- {name: two objects, config: '{"debug": true} {"mtu": 1400}'}
- {name: a byte-order mark, config: "\ufeff{}", mistake: byte-order mark}
- {name: a mistyped option, config: '{"insecure-registrys": ["registry.example"]}', mistake: no option "insecure-registrys"}
- {name: an option with underscores, config: '{"live_restore": true}', mistake: no option}
- {name: hosts in both places, config: '{"hosts": ["unix:///run/other.sock"]}', mistake: by the flag -H}
- {name: a directory in both places, config: '{"data-root": "/var/lib/other"}', mistake: by the flag --data-root}
- {name: one option for a list, config: '{"exec-opts": "native.cgroupdriver=cgroupfs"}', mistake: must be a list}
- {name: a number among the log options, config: '{"log-opts": {"max-file": 3}}', mistake: max-file in log-opts}
- {name: a switch in quotes, config: '{"live-restore": "true"}', mistake: true or false}
- {name: a mirror with no scheme, config: '{"registry-mirrors": ["mirror.example"]}', mistake: must start with}
- {name: a name for a name server, config: '{"dns": ["dns.example"]}', mistake: an IP address}
- {name: a runtime that is not defined, config: '{"default-runtime": "nvidia"}', mistake: not under runtimes}
- {name: a mistyped cgroup driver, config: '{"exec-opts": ["native.cgroupdriver=systemD"]}', mistake: cgroup driver}
- {name: a log level, config: '{"log-level": "verbose"}', mistake: log-level}
