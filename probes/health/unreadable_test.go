package health

import (
	"io/fs"
	"strings"
	"testing"
)

func TestDeniedAccessSaysWhatIsMissing(t *testing.T) {
	got := Unreadable("the config", &fs.PathError{Op: "open", Path: "/x", Err: fs.ErrPermission})
	if got.Status != Unknown || got.Reason != ReasonAccessDenied || !strings.Contains(got.Message, "/x") || got.Remedy == "" {
		t.Errorf("got %+v", got)
	}
}
