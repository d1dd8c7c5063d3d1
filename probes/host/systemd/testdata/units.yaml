# The arguments that /opt/show is started with, as the service a-b. The unit tests hold this package to the table, and
# deploy/e2e/preflight holds a real systemd to it. unit is /etc/systemd/system/a-b.service.

- name: comments inside a continued line
  unit: "[Service]\nExecStart=/opt/show one \\\n#  two \\\n  ; three\n\t'four' \\\n\n"
  want: [one, four]
- name: CRLF, a BOM and spaces around the sign
  unit: "\uFEFF[Service]\r\n  ExecStart = /opt/show one \\\r\n two\r\n"
  want: [one, two]
- name: quotes, escapes and a hash
  unit: |
    [Service]
    ExecStart=/opt/show "a b" --c='d e' f\x20g h\si "j\"k" 'l"m' "" #n o\\p
  want: [a b, --c=d e, f g, h i, j"k, l"m, "", "#n", o\p]
- name: specifiers
  unit: |
    [Service]
    Environment=A=%N-%j
    ExecStart=/opt/show 1%% %n %p %E/k %S %t ${A} 5%
  want: [1%, a-b.service, a-b, /etc/k, /var/lib, /run, a-b-b, 5%]
- name: variables
  unit: |
    [Service]
    Environment="A=1 '2 3'" B=4 C=5
    Environment=B=6
    UnsetEnvironment=C
    ExecStart=/opt/show $A ${A} x${B}y x$B $$B $C ${C} $NONE
  want: ["1", 2 3, 1 '2 3', x6y, x$B, $B, ""]
- name: prefixes
  unit: "[Service]\nEnvironment=A=1\nExecStart=-@:/opt/show name $A\n"
  want: [$A]
- name: other sections
  unit: "[Service]\nExecStart=/opt/show $A one\n[X-Other]\nExecStart=\nEnvironment=A=2\n"
  want: [one]
- name: files of variables
  unit: |
    [Service]
    EnvironmentFile=-/etc/default/%N
    EnvironmentFile=-/no/such
    EnvironmentFile=/etc/a-b.d/*.env
    Environment=A=overridden
    ExecStart=/opt/show ${A} ${B} ${C} ${D} ${E} ${F} ${G} $H
  files:
    /etc/default/a-b: |
      # A=comment
      A = one two # three
      export B=ignored
      C='it"s
      long'
      D="a\"b\c \
      d"
      E=--x="y z"
      F=one\
      two
      G=early
      H=--x="y z" w
    /etc/a-b.d/1.env: "G=late\r\n"
  want: ["one two # three", "", "it\"s\nlong", a"b\c d, --x="y z", onetwo, late, --x=y z, w]
- name: drop-ins of the unit, of its prefix and of every service
  unit: "[Service]\nExecStart=/opt/show old\n"
  files:
    /usr/lib/systemd/system/a-b.service.d/10.conf: "[Service]\nEnvironment=A=shadowed Z=shadowed\n"
    /etc/systemd/system/a-b.service.d/10.conf: "[Service]\nExecStart=\nExecStart=/opt/show $A $B $C $D $Z\nEnvironment=A=own\n"
    /etc/systemd/system/a-b.service.d/.hidden.conf: "[Service]\nEnvironment=Z=hidden\n"
    /etc/systemd/system/a-b.service.d/20.conf.bak: "[Service]\nEnvironment=Z=backup\n"
    /run/systemd/system/a-.service.d/20.conf: "[Service]\nEnvironment=B=prefix\n"
    /etc/systemd/system/service.d/20.conf: "[Service]\nEnvironment=Z=shadowed\n"
    /etc/systemd/system/service.d/30.conf: "[Service]\nEnvironment=C=every\n"
    /etc/systemd/system.control/a-b.service.d/50.conf: "[Service]\nEnvironment=D=control\n"
  want: [own, prefix, every, control]
- name: the whole host's variables
  unit: "[Service]\nEnvironment=HOST_B=own\nExecStart=/opt/show ${HOST_A} $HOST_B\n"
  files:
    /etc/systemd/system.conf.d/a.conf: "[Manager]\nDefaultEnvironment=\"HOST_A=1 2\" HOST_B=3\n"
  want: [1 2, own]
