package assess

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"nodevet/probes/health"
)

func FuzzSilences(f *testing.F) {
	f.Add("swap.active, kubelet=290y, RuntimeDown=2026-03-01T08:00:00+01:00,")
	f.Fuzz(func(t *testing.T, text string) {
		entries, _ := parseSilences(text)
		silences, _ := fixEnds(entries, time.Now(), nil)
		silences = slices.DeleteFunc(silences, func(s health.Silence) bool { return !s.Until.IsZero() && s.Until.Before(time.Now()) })
		// The annotation holds those in force, so one that cannot be encoded would stop every write.
		if encoded, err := json.Marshal(silences); err != nil || strings.Contains(string(encoded), `\`) {
			t.Errorf("%q gave %s and %v", text, encoded, err)
		}
	})
}
