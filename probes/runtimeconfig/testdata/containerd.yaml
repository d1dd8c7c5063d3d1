# What keeps containerd from serving CRI. The unit tests hold nodevet to the mistakes, which are those of 1.6, and
# deploy/e2e/reboot compares nodevet with the real daemons. files are written beside the config. CRI stands for the plugin's table.

- {name: an empty file, config: ""}
- {name: a usual file, config: "version = 2\n[CRI.containerd.runtimes.runc]\nruntime_type = 'io.containerd.runc.v2'\noptions = {SystemdCgroup = true}"}
- {name: lines that end as on Windows, config: "version = 2\r\n[CRI]\r\nsandbox_image = 'pause'\r\n"}
- {name: a byte-order mark, config: "\ufeffversion = 2\n"}
- {name: an unknown key, config: "version = 2\nno_such_key = 1\n[CRI]\nnor_this = true"}
- {name: a missing quote, config: "version = 2\n[CRI]\nsandbox_image = \"pause", mistake: line 3 is not valid TOML}
- {name: text with no quotes, config: "version = 2\nroot = /data/containerd", mistake: line 2}
- {name: a table twice, config: "version = 2\n[CRI]\nsandbox_image = 'a'\n[CRI]\nenable_selinux = false", mistake: a table or a key}
- {name: a key twice, config: "version = 2\nversion = 2", mistake: a table or a key}
- {name: a version in quotes, config: "version = '2'", mistake: version must be a number}
- {name: a version of containerd 2, config: "version = 3"}
- {name: a version to come, config: "version = 9"}
- {name: a short plugin name, config: "version = 2\n[plugins.cri]\nsandbox_image = 'pause'", mistake: short plugin name}
- {name: a short name in version 1, config: "[plugins.cri]\nsandbox_image = 'pause'"}
- {name: the config of Docker's package, config: "disabled_plugins = ['cri']", mistake: switches off CRI}
- {name: that line in version 2, config: "version = 2\ndisabled_plugins = ['cri']", mistake: short plugin name}
- {name: CRI off by its full name, config: "version = 2\ndisabled_plugins = ['io.containerd.grpc.v1.cri']", mistake: switches off CRI}
- {name: another plugin off, config: "version = 2\ndisabled_plugins = ['io.containerd.snapshotter.v1.zfs']"}
- {name: one name for a list, config: "version = 2\ndisabled_plugins = 'zfs'", mistake: must be a list}
- {name: a switch in quotes, config: "version = 2\n[CRI]\nenable_selinux = 'false'", mistake: true or false}
- {name: a number in quotes, config: "version = 2\n[CRI]\nmax_concurrent_downloads = '5'", mistake: a number}
- {name: one mirror for a list, config: "version = 2\n[CRI.registry.mirrors.'docker.io']\nendpoint = 'https://mirror.example'", mistake: endpoint must be a list}
- {name: mirrors, config: "version = 2\n[CRI.registry.mirrors.'docker.io']\nendpoint = ['https://mirror.example']"}
- name: mirrors beside a directory of hosts
  config: "version = 2\n[CRI.registry]\nconfig_path = '/etc/containerd/certs.d'\n[CRI.registry.mirrors.'docker.io']\nendpoint = ['https://mirror.example']"
  mistake: both mirrors and config_path
- {name: a default runtime with no table, config: "version = 2\n[CRI.containerd]\ndefault_runtime_name = 'nvidia'", mistake: no table for it}
- {name: another runtime alone, config: "version = 2\n[CRI.containerd.runtimes.kata]\nruntime_type = 'io.containerd.kata.v2'", mistake: no table for it}
- {name: the old cgroup switch, config: "version = 2\n[CRI]\nsystemd_cgroup = true", mistake: SystemdCgroup}
- {name: a mistyped snapshotter, config: "version = 2\n[CRI.containerd]\nsnapshotter = 'overlay'", mistake: 'did you mean "overlayfs"'}
- name: a missing base spec
  config: "version = 2\n[CRI.containerd.runtimes.runc]\nruntime_type = 'io.containerd.runc.v2'\nbase_runtime_spec = '/no/such.json'"
  mistake: /no/such.json
- {name: a log level, config: "version = 2\n[debug]\nlevel = 'verbose'", mistake: debug level}
- {name: a timeout with no unit, config: "version = 2\n[timeouts]\n'io.containerd.timeout.shim.load' = '5'", mistake: not a duration}
- {name: a pattern that matches nothing, config: "version = 2\nimports = ['conf.d/*.toml']"}
- {name: a missing import, config: "version = 2\nimports = ['gone.toml']", mistake: gone.toml}
- {name: a broken import, config: "version = 2\nimports = ['a.toml']", files: {a.toml: "[plugins"}, mistake: "a.toml: line 1"}
- {name: one behind a pattern, config: "version = 2\nimports = ['conf.d/*.toml']", files: {conf.d/a.toml: "[plugins"}}
- {name: imports in a circle, config: "version = 2\nimports = ['a.toml']", files: {a.toml: "version = 2\nimports = ['config.toml']"}}
- name: an import that hides a runtime
  config: "version = 2\nimports = ['a.toml']\n[CRI.containerd.runtimes.crun]\nruntime_type = 'io.containerd.runc.v2'"
  files: {a.toml: "version = 2\n[CRI.containerd]\ndefault_runtime_name = 'crun'"}
  mistake: "a.toml: the default runtime is"
