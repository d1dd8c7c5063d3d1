package objects

// LogKind stands for the end of a container's log, in a Read.
var LogKind = &Kind{Name: "Log", Plural: "pods/log", Namespaced: true, byName: true}

// AddLog keeps the end of a log. The container is empty if nobody said which it was.
func (s *Store) AddLog(namespace, pod, container, text string) {
	s.logs[Read{Kind: LogKind, Namespace: namespace, Name: pod, Container: container}] = text
}

// Log returns the end of what a container printed, or nothing if that was not read.
func (s *Store) Log(namespace, pod, container string) string {
	r := Read{Kind: LogKind, Namespace: namespace, Name: pod, Container: container}
	if s.knows(r); s.logs[r] == "" {
		r.Container = ""
	}
	return s.logs[r]
}
