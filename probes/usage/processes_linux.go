package usage

import (
	"nodevet/probes/health"
	"nodevet/probes/host"
)

// scanTasks counts threads by owner. A zombie counts against its parent, which alone can free its PID.
func scanTasks(s *scan) {
	owners, zombies := newDirectory(s), map[int]int64{}
	for process := range s.Host.Census(s.budget) {
		if process.Zombie && (zombies[process.Parent] > 0 || len(zombies) < maxOwners) {
			zombies[process.Parent]++
		} else {
			s.add(owners.ownerOfProcess(process), process.Threads)
		}
	}
	for pid, count := range zombies {
		if parent, found := s.Host.Member(pid); found {
			s.addPart(owners.ownerOfProcess(parent), health.Part{Kind: health.PartZombies, Process: parent.String(), Amount: count})
		}
	}
}

// scanDescriptors returns a search that counts, by owner, the open files of some kind.
func scanDescriptors(counts func(host.Descriptor) bool) func(*scan) {
	return func(s *scan) {
		owners := newDirectory(s)
		for process := range s.Host.Census(s.budget) {
			var count int64
			s.budget.Half(func() {
				for descriptor := range s.Host.Descriptors(process.PID, s.budget) {
					if counts(descriptor) {
						count++
					}
				}
			})
			if count > 0 {
				s.add(owners.ownerOfProcess(process), count)
			}
		}
	}
}
