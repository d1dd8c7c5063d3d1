package state

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhatIsSavedIsLoadedAndAFailedSaveKeepsIt(t *testing.T) {
	dir, got := Dir(filepath.Join(t.TempDir(), "new")), "nothing"
	if err := dir.Load("a", &got); err != nil || got != "nothing" {
		t.Errorf("before any save: %q, %v", got, err)
	}
	for _, value := range []string{"first", "second"} {
		if err := dir.Save("a", value); err != nil {
			t.Fatal(err)
		}
	}
	if err := dir.Save("a", strings.Repeat("x", maxFile)); err == nil {
		t.Error("a file too large to load was saved")
	}
	if err := dir.Load("a", &got); err != nil || got != "second" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestADamagedFileIsNamed(t *testing.T) {
	dir := Dir(t.TempDir())
	for _, content := range []string{"", `{"a`, "\x00\x00"} {
		if err := os.WriteFile(dir.path("a"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := dir.Load("a", new("")); err == nil || !strings.Contains(err.Error(), "a.json is damaged") {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

func TestWithNoDirectoryNothingIsWritten(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv(Variable, "")
	t.Setenv("CONTAINER_SANDBOX_MOUNT_POINT", "sandbox")
	err := FromEnvironment().Save("a", 1)
	if files, _ := os.ReadDir("."); err != nil || len(files) > 0 {
		t.Errorf("got %v, %v", files, err)
	}
	t.Setenv(Variable, "/state"+string(filepath.ListSeparator)+"/other")
	if got := FromEnvironment(); got != Dir(filepath.Join("sandbox", "state")) {
		t.Errorf("the directory is %s", got)
	}
}
