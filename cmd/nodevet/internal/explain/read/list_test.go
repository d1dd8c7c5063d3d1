package read

import (
	"fmt"
	"strings"
	"testing"
)

func manyPods(count int, edit func(i int, pod string) string) string {
	var items strings.Builder
	for i := range count {
		pod := strings.Replace(podYAML, "name: app", fmt.Sprintf("name: p%d\n  annotations: {a: %s}", i, strings.Repeat("x", 4000)), 1)
		items.WriteString(item(edit(i, pod)))
	}
	return items.String()
}

func TestALongListIsReadInBatches(t *testing.T) {
	const count = 200
	plain := manyPods(count, func(_ int, pod string) string { return pod })
	for name, text := range map[string]string{
		"as kubectl writes it": "apiVersion: v1\nitems:\n" + plain + "kind: List\n",
		"indented, with CRLF":  strings.ReplaceAll("kind: List\nitems:\n"+strings.ReplaceAll("\n"+plain, "\n", "\n  "), "\n", "\r\n"),
		"kind comes last":      "items:\n" + strings.ReplaceAll(plain, "  kind: Pod\n", "") + "kind: PodList\n",
		"an anchor": "kind: List\nitems:\n" + manyPods(count, func(i int, pod string) string {
			return strings.Replace(pod, "{cpu: 250m}", []string{"&r {cpu: 250m}", "*r"}[min(i, 1)], 1)
		}),
	} {
		if inv, err := read(strings.NewReader(text)); err != nil || len(inv.Tenants("w1")) != count {
			t.Errorf("%s: %d pods, %v", name, len(inv.Tenants("w1")), err)
		}
	}
	whole := "apiVersion: v1\nitems:\n" + plain
	for text, want := range map[string]string{
		whole: fmt.Sprint("cut short: it ends at line ", strings.Count(whole, "\n")),
		whole + "- a: b\n   c: d\n" + item(nodeYAML) + "kind: List\n": fmt.Sprintf("line %d: not valid YAML", strings.Count(whole, "\n")+2),
	} {
		if _, err := read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
