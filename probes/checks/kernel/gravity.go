package kernel

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"nodevet/probes/logs"
	"nodevet/probes/logs/kernlog"
)

// settling is how long after the boot drivers go on probing for what is not there, and complaining of it.
const settling = 2 * time.Minute

// Drivers disagree on levels, and printed logs have none, so a record's words count too. Each entry is a run of whole
// words, or ends with the start of one.
var (
	// graveWords tell of a fault at any level, and failureWords in a warning.
	graveWords = []string{
		" hang ", " hangs ", " hung ", " stuck ", " stall", " lockup ", " deadlock", " frozen ", " timeout ", " timed out ", " not respond", " unresponsive ",
		" fatal ", " fault ", " panic ", " crash", " dead ", " corrupt", " unrecover", " uncorrect", " compromised ", " overheat", " over heat", " nobody cared ",
		" out of memory ", " unable to allocate ", " allocation fail", " exhausted ", " conn error ", " hardware error ", " hw error ", " bad page ", " without any active ",
	}
	failureWords = []string{
		" fail", " error ", " errors ", " err ", " abort", " reset", " unable ", " cannot ", " can t ", " could not ", " couldn t ", " lost ", " offline",
		" out of ", " too many ", " overflow", " full ", " bad ", " degraded ", " missing ", " disabling ", " no space ", " blocked ", " exception ", " not ready ",
		" no usable ", " no available ", " no path ", " unexpected ",
	}
	// routineWords come of a feature that a device lacks, of a setting, or of attaching, formatting or detaching a volume.
	routineWords = []string{
		" not supported ", " unsupported ", " not support ", " deprecated ", " ignoring ", " falling back ", " firmware load ", " load firmware ", " firmware bug ",
		" caching mode ", " drive cache ", " cache data ", " synchronize cache ", " illegal request ", " completion polled ", " can t find ext ", " couldn t mount as ",
		" timeout set ", " set timeout ", " full duplex ", " gbps full ", " mbps full ", " callbacks suppressed ", " mounted filesystem ", " re mounted ", " link down ", " link is down ",
		" link is not ready ", " reset occurred ", " reset success", " reset complete", " already ", " crash dump ", " registered ",
	}
)

// gravity is how sure it is that a record tells of a fault.
type gravity int

const (
	routine gravity = iota
	// suspect is enough from a part that the node depends on, and grave from any that is not known to be irrelevant.
	suspect
	grave
)

func gravityOf(record kernlog.Record, text string) gravity {
	said := wordsOf(text)
	sounds := func(words []string) bool { return logs.ContainsAny(said, words...) }
	var found gravity
	switch level := record.Level; {
	case level == kernlog.Unrated && record.Uptime < settling && !sounds(failureWords): // Most of a boot's lines only announce a feature.
	case level == kernlog.Critical, level != kernlog.Info && sounds(graveWords):
		found = grave
	case record.Uptime < settling:
	case level == kernlog.Error, level == kernlog.Info && sounds(graveWords), level != kernlog.Info && sounds(failureWords):
		found = suspect
	}
	if found != routine && sounds(routineWords) {
		return routine
	}
	return found
}

// wordsOf gives a text's words in lower case, each between spaces. It leaves out the names of settings, as in timeout=30.
func wordsOf(text string) string {
	const longest = 256
	words := strings.FieldsFunc(strings.ToLower(text[:min(len(text), longest)]), func(r rune) bool { return r != '=' && !unicode.IsLetter(r) })
	return " " + strings.Join(slices.DeleteFunc(words, func(word string) bool { return strings.Contains(word, "=") }), " ") + " "
}
