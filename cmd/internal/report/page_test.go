package report

import (
	"bufio"
	"errors"
	"fmt"
	"strings"
	"testing"
)

// printed returns what a terminal of that width would get. A width of 0 is a file.
func printed(width int, text func(*Page)) string {
	var out strings.Builder
	page := &Page{out: bufio.NewWriter(&out), width: width}
	text(page)
	_ = page.out.Flush()
	return out.String()
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestOnlyATerminalWithRoomGetsWrappedText(t *testing.T) {
	const text = "the kubelet is not running, because its config names a key that it does not know"
	field := func(page *Page) { page.Field("cause:", text) }
	equal(t, printed(0, field), "  cause:   "+text+"\n")
	equal(t, printed(30, field), "  cause:   "+text+"\n")
	equal(t, printed(50, field), "  cause:   the kubelet is not running, because\n           its config names a key that it does\n           not know\n")
}

func TestATableLinesUpAndKeepsOutsideTextHarmless(t *testing.T) {
	equal(t, printed(0, func(page *Page) {
		page.Table([][]string{{"NODE", "STATE", "CAUSE"}, {"größer", "", "a\n\x1b[2Jb"}}, false)
	}),
		"NODE    STATE  CAUSE\ngrößer  -      a \\x1b[2Jb\n")
}

func TestEachFormatPrintsTheSameDocument(t *testing.T) {
	for format, want := range map[Format]string{
		Text: "nodevet <1> (go, linux)\n",
		JSON: "{\n  \"apiVersion\": \"v1\",\n  \"version\": \"<1>\",\n  \"goVersion\": \"go\",\n  \"platform\": \"linux\"\n}\n",
		YAML: "apiVersion: v1\ngoVersion: go\nplatform: linux\nversion: <1>\n",
	} {
		var out strings.Builder
		build := Build{"v1", "<1>", "go", "linux"}
		if err := Write(&out, format, build, Version); err != nil {
			t.Fatal(err)
		}
		equal(t, out.String(), want)
		if err := Write(fullDisk{}, format, build, Version); err == nil {
			t.Errorf("%s: a failed write is not reported", format)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestGroupsGoByTheOutlineOnlyWhenThereAreTooMany(t *testing.T) {
	for nodes, want := range map[int]string{
		2:              "\nn0\n0\n\nn1\n1\n",
		mostGroups + 1: "\nn0, n1, n2 and 6 more (details are those of n0)\n0\n",
	} {
		var all []int
		for i := range nodes {
			all = append(all, i)
		}
		groups := GroupAlike(all, func(i int) Likeness {
			return Likeness{Name: fmt.Sprint("n", i), Outline: "full", Facts: fmt.Sprint(i), Text: fmt.Sprint(i)}
		})
		equal(t, printed(0, func(page *Page) { PrintGroups(page, groups, func(i int) { page.Printf("%d\n", i) }) }), want)
	}
}
