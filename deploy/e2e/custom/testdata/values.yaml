hostPrograms: true
npdStockConditions: true
env: [{name: FAN, value: "2"}]
scripts:
  common.sh: |
    complain() { echo "fan $FAN stands still"; exit 1; }
  check_fans.sh: |
    #!/bin/sh
    . "$(dirname "$(readlink -f "$0")")/common.sh" || exit 1
    if [ -e /run/fan-stands ]; then complain; fi
  slow.sh: |
    #!/bin/sh
    sleep 600
config:
  holds: {warn: 1s, recover: 1s}
  checks:
    - id: slow
      condition: SlowProblem
      remedy: wait
      timeout: 1s
      program: {command: [./slow.sh], onHost: true}
  overrides:
    - name: gpu
      selector: pool=gpu
      settings:
        unfit: {conditions: [default, GPUProblem]}
        checks:
          - {id: gpu.device, condition: GPUProblem, remedy: load the driver, file: {path: /dev/gpu0}}
