package kubelet

// Sysctl is a kernel setting and the value that the kubelet wants for it.
type Sysctl struct {
	Name  string
	Value int64
	// Unusual marks a value that no distribution's kernel starts with.
	Unusual bool
}

// ProtectedSysctls lists those that the kubelet sets as it starts, or with protectKernelDefaults exits over.
func ProtectedSysctls() []Sysctl {
	return []Sysctl{
		{"vm.overcommit_memory", 1, true}, {"vm.panic_on_oom", 0, false}, {"kernel.panic", 10, true}, {"kernel.panic_on_oops", 1, false},
		{"kernel.keys.root_maxkeys", 1_000_000, false}, {"kernel.keys.root_maxbytes", 25_000_000, false},
	}
}
