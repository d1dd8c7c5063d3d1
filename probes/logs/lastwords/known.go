package lastwords

import "nodevet/probes/logs/signature"

// Known is a well-known error, in plain words.
type Known struct {
	// Cause is empty where the error says it as well.
	Cause, Remedy string
}

// Recognise looks the words up in the table of signatures. restart is the command that restarts the daemon, and where
// finds the place in which a flag is set.
func Recognise(w Words, restart string, where func(flag string) string) (Known, bool) {
	match := signature.Find(signature.Running, w.Quote+" "+w.Stack)
	variable := func(name string) string {
		if name == "where" {
			return where(match.Groups[0])
		}
		return restart
	}
	return Known{Cause: match.Expand(match.Cause, variable), Remedy: match.Expand(match.Remedy, variable)}, match.Known()
}
