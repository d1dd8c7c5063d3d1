package usage

import "nodevet/probes"

func surveys() map[probes.ID]survey { return nil }
