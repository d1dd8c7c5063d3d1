package usage

import (
	"maps"
	"path"
	"slices"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/host"
)

// maxSubdirs bounds how many directories of one parent are named apart. The rest count towards the parent.
const maxSubdirs = 256

// diskScan measures the likeliest and most perishable consumers first. The walker counts nothing twice.
type diskScan struct {
	*directory
	walker *host.Walker
	// runtimeDir holds images and writable layers. It is empty when that is not known.
	runtimeDir string
	// containers holds the ids of those whose writable layer has been walked, and layers what those came to.
	containers map[string]bool
	layers     int64
}

func scanDisk(s *scan) {
	weight := host.ByBytes
	if s.unit == health.Inodes {
		weight = host.ByInodes
	}
	walker, err := s.Host.NewWalker(s.facts.Path, weight, s.budget)
	if err != nil || walker.Mount.Remote() {
		s.gap = "the filesystem is not known to be local"
		return
	}
	d := &diskScan{directory: newDirectory(s), walker: walker, containers: map[string]bool{}}
	d.addPodFiles()
	s.interim(s.findings(unfinished))
	d.runtimeDir = runtimeDirOf(s.Runtime.ImageDir(s.ctx))
	s.budget.Half(d.addProcessFiles)
	s.interim(s.findings(unfinished))
	d.addSystemFiles()
	d.addRuntimeFiles()
	d.addOtherFiles()
	if filesystem, err := s.Host.Filesystem(s.ctx, s.facts.Path); err == nil && s.unit == health.Bytes {
		s.add(owner{kind: health.ConsumerReserved}, max(0, filesystem.Free-filesystem.Available))
	}
}

// runtimeDirOf climbs from where containerd or CRI-O says that images are to the directory that holds all of their data.
func runtimeDirOf(imageDir string) string {
	if base := path.Base(imageDir); strings.HasPrefix(base, "io.containerd.") || strings.HasSuffix(base, "-images") {
		return path.Dir(imageDir)
	}
	return imageDir
}

func (d *diskScan) addTree(who owner, kind health.PartKind, name, dir string) int64 {
	amount := d.walker.Measure(dir).Total
	d.addPart(who, health.Part{Kind: kind, Name: name, Amount: amount})
	return amount
}

func (d *diskScan) addPodFiles() {
	// A fixed order gives each pod the same share of the budget in every scan.
	for _, uid := range slices.Sorted(maps.Keys(d.logDirs)) {
		d.addTree(d.pod(uid), health.PartLogs, "", path.Join(d.settings.PodLogsDir, d.logDirs[uid]))
	}
	pods := path.Join(d.settings.RootDir, "pods")
	if !d.walker.Holds(pods) {
		return
	}
	for _, uid := range d.walker.Subdirs(pods, maxOwners) {
		emptyDirs := path.Join(pods, uid, "volumes/kubernetes.io~empty-dir")
		for _, name := range d.walker.Subdirs(emptyDirs, maxSubdirs) {
			d.addTree(d.pod(uid), health.PartEmptyDir, name, path.Join(emptyDirs, name))
		}
		d.add(d.pod(uid), d.walker.Measure(path.Join(pods, uid)).Total)
	}
}

// addSystemFiles measures the places whose remedy is known.
func (d *diskScan) addSystemFiles() {
	d.add(owner{kind: health.ConsumerJournal}, d.walker.Measure("/var/log/journal").Total)
	dumps := []string{"/var/lib/systemd/coredump", "/var/lib/apport/coredump", "/var/crash"}
	if pattern, _ := d.Host.ReadFile("/proc/sys/kernel/core_pattern"); strings.HasPrefix(string(pattern), "/") {
		// A directory such as /tmp holds more than dumps.
		if dir := path.Dir(string(pattern)); strings.Contains(dir, "core") || strings.Contains(dir, "dump") {
			dumps = append(dumps, dir)
		}
	}
	for _, dir := range dumps {
		d.add(owner{health.ConsumerCoreDumps, dir}, d.walker.Measure(dir).Total)
	}
	d.divide(health.ConsumerLogs, "/var/log")
}

func (d *diskScan) addRuntimeFiles() {
	if d.runtimeDir == "" || !d.walker.Holds(d.runtimeDir) {
		return
	}
	told := d.askDisk(d.containers)
	d.addPath(health.ConsumerPath, path.Join(d.runtimeDir, "volumes"))
	images := d.walker.Measure(d.runtimeDir).Total - told.layers
	if d.budget.Exceeded || d.budget.Denied {
		images = max(images, told.used-told.layers-d.layers)
	}
	d.addImages(max(0, images), told.unused)
}

// addOtherFiles covers the rest of the filesystem, dividing the directories that hold unrelated things.
func (d *diskScan) addOtherFiles() {
	for _, dir := range []string{"/var/lib", "/var", "/home", "/opt", d.walker.Mount.Point, "/"} {
		d.divide(health.ConsumerPath, dir)
	}
}

// divide names each directory in one apart, and then what is left.
func (d *diskScan) divide(kind health.ConsumerKind, dir string) {
	if !d.walker.Holds(dir) {
		return
	}
	for _, name := range d.walker.Subdirs(dir, maxSubdirs) {
		d.addPath(kind, path.Join(dir, name))
	}
	d.addPath(kind, dir)
}

func (d *diskScan) addPath(kind health.ConsumerKind, dir string) {
	if tree := d.walker.Measure(dir); tree.Total > 0 {
		d.add(owner{kind, tree.Bulk}, tree.BulkTotal)
		d.total += tree.Total - tree.BulkTotal
	}
}
