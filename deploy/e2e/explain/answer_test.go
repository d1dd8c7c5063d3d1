//go:build e2e && linux

package explain_test

// answer is what a script reads of `explain pod -o json`.
type answer struct {
	Pod, Verdict, Headline, Summary, Remedy string
	Fits, NotEvaluated                      []string
	Blockers                                []blocker
	Fixes                                   []fix
	Nodes                                   []struct {
		Name     string
		Blockers []blocker
		Preempts []string
	}
}

type blocker struct{ Kind, Key, Message string }

type fix struct {
	Node  string
	Steps []struct {
		Text, YAML string
		Commands   []string
	}
}
