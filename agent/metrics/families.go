package metrics

import "github.com/prometheus/client_golang/prometheus"

// families declares every metric.
type families struct {
	buildInfo, checkStatus, checkReason, probeDuration            *prometheus.Desc
	signalAvailable, signalCapacity, signalThreshold, signalFloor *prometheus.Desc
	signalTimeLeft                                                *prometheus.Desc
	certificateExpiry, dockerEdition                              *prometheus.Desc
	condition, conditionReason, taint, taintReverts               *prometheus.Desc
	occurrences, incidentFailures, eventsDropped                  *prometheus.Desc
	publishWrites, publishErrors, publishFailing                  *prometheus.Desc
	publishRefused, checkSilenced, silence, silenceInvalid        *prometheus.Desc
	checkCausedBy, problemCounter, problemGauge                   *prometheus.Desc
	pathLatency, pathLoss                                         *prometheus.Desc
}

func newFamilies() families {
	family := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("nodevet_"+name, help, labels, nil)
	}
	return families{
		buildInfo:     family("build_info", "The agent's version and profile.", "version", "goversion", "profile"),
		checkStatus:   family("check_status", "1 for the status of the check's latest result, 0 for the others.", "check", "status"),
		checkReason:   family("check_reason", "1 for each check that warns, fails or is unknown.", "check", "status", "reason"),
		checkCausedBy: family("check_caused_by", "1 for each check whose problem is the consequence of another's.", "check", "cause"),
		probeDuration: family("probe_duration_seconds", "How long the check's latest run took.", "check"),

		signalAvailable: family("signal_available", "What is left of an eviction signal, in bytes, inodes or tasks.", "signal"),
		signalCapacity:  family("signal_capacity", "The whole of an eviction signal.", "signal"),
		signalThreshold: family("signal_threshold", "Where the kubelet taints the node, or 0 if it has no threshold.", "signal"),
		signalFloor:     family("signal_floor", "Where nodevet fails a signal that has no threshold, or 0 if it has one.", "signal"),
		signalTimeLeft:  family("signal_time_to_threshold_seconds", "How long a signal in steady decline has until its threshold or floor.", "signal"),

		certificateExpiry: family("kubelet_certificate_expiry_timestamp_seconds", "When the kubelet's client certificate expires."),
		dockerEdition:     family("docker_edition_info", "The Docker engine's edition and version.", "edition", "version"),

		pathLatency: family("pod_network_latency_seconds", "The slowest answer in the witness's latest round of a test.", "test", "family"),
		pathLoss:    family("pod_network_loss_ratio", "The share of attempts that got no answer in the witness's latest round of a test.", "test", "family"),

		condition:       family("condition", "1 for the status that the condition has, 0 for the others.", "type", "status"),
		conditionReason: family("condition_reason", "1 for each condition that is true, with its cause.", "type", "reason", "check"),
		taint:           family("taint", "1 for each taint on the Node.", "key", "effect", "class", "reason"),
		taintReverts:    family("taint_reverts_total", "Changes to a taint that were undone within seconds."),

		occurrences:      family("occurrences_total", "Things that happened, such as OOM kills and crashes.", "reason"),
		incidentFailures: family("incident_failures", "How often a check has begun to fail in an incident that is open or ended in the last 30 minutes.", "check", "reason"),

		eventsDropped:  family("events_dropped_total", "Events that were not sent, because too many waited or the API server refused them."),
		publishWrites:  family("publish_writes_total", "Writes to the Node."),
		publishErrors:  family("publish_errors_total", "Failed requests to the API server.", "reason"),
		publishFailing: family("publish_failing", "1 while the agent cannot watch or write its Node, or record Events."),
		publishRefused: family("publish_refused", "1 for each condition that the API server does not let the agent change.", "type"),

		checkSilenced:  family("check_silenced", "1 for each check whose latest result is silenced.", "check"),
		silence:        family("silence", "1 for each check id, prefix or reason that the Node's annotation silences.", "name"),
		silenceInvalid: family("silence_invalid", "1 while the Node's nodevet.io/silence annotation is malformed, or names no check."),

		problemCounter: prometheus.NewDesc("problem_counter", "How often each rule of node-problem-detector's files has found its problem.", []string{"reason"}, nil),
		problemGauge:   prometheus.NewDesc("problem_gauge", "1 while a condition of node-problem-detector's files is True for the reason.", []string{"type", "reason"}, nil),
	}
}
