package health

// APIVersion labels every JSON document that nodevet prints or serves.
const APIVersion = "nodevet/v1"

// Report is the results of one pass over a host.
type Report struct {
	APIVersion string `json:"apiVersion"`
	Host       string `json:"host"`
	Profile    string `json:"profile"`
	// ProfileEvidence says why the profile was chosen.
	ProfileEvidence string   `json:"profileEvidence,omitempty"`
	Status          Status   `json:"status"`
	Checks          []Result `json:"checks"`
	// Occurrences and Incidents are oldest first. A single pass has no incidents.
	Occurrences []Occurrence `json:"occurrences,omitempty"`
	Incidents   []Incident   `json:"incidents,omitempty"`
	// Silences are those in force, and SilenceError says what is wrong with the Node's annotation. Only the agent has them.
	Silences     []Silence `json:"silences,omitempty"`
	SilenceError string    `json:"silenceError,omitempty"`
	// Overrides names those of the config that apply, in order.
	Overrides []string `json:"overrides,omitempty"`
}

// WithChecks returns the report holding these results, with the worst of their statuses as its own.
func (r Report) WithChecks(results []Result) Report {
	r.APIVersion, r.Status = APIVersion, Pass
	r.Checks = append([]Result{}, results...)
	for _, result := range results {
		if result.Status.Severity() > r.Status.Severity() {
			r.Status = result.Status
		}
	}
	return r
}
