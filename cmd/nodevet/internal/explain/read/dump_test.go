package read

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

const (
	nodeYAML = "apiVersion: v1\nkind: Node\nmetadata:\n  name: w1\n  future: field\nspec:\n  taints:\n  - {key: a, effect: NoSchedule}\n"
	podYAML  = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: app\nspec:\n  nodeName: w1\n  containers:\n  - name: c\n    resources:\n      requests: {cpu: 250m}\n"
	// Other kinds reuse field names, and even the kind Node.
	otherYAML = "apiVersion: longhorn.io/v1\nkind: Node\nmetadata: {name: disk}\nspec: {containers: 3, overhead: {cpu: lots}}\n"
)

func item(doc string) string {
	return "- " + strings.ReplaceAll(strings.TrimSpace(doc), "\n", "\n  ") + "\n"
}

func listYAML() string {
	return "apiVersion: v1\nitems:\n" + item(nodeYAML) + item(otherYAML) + item(podYAML) + "kind: List\n"
}

func asJSON(tb testing.TB, doc string) string {
	tb.Helper()
	var value any
	if err := yaml.Unmarshal([]byte(doc), &value); err != nil {
		tb.Fatal(err)
	}
	data, err := json.MarshalIndent(value, "", "    ")
	if err != nil {
		tb.Fatal(err)
	}
	return string(data) + "\n"
}

func read(in io.Reader) (*objects.Inventory, error) {
	reader := Reader{Into: objects.New()}
	reader.Into.Query = &objects.Query{Refs: []objects.Ref{{Name: "app"}}}
	return reader.Into, reader.Read("dump", in)
}

func TestEveryWayOfSavingGivesTheSameCluster(t *testing.T) {
	node, pod := asJSON(t, nodeYAML), asJSON(t, podYAML)
	utf16 := func(order unicode.Endianness, text string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	for name, text := range map[string]string{
		"yaml list":          listYAML(),
		"json list":          asJSON(t, listYAML()),
		"documents":          "# saved\n---\n" + nodeYAML + "--- # next\n" + otherYAML + "---\n" + podYAML + "---\n",
		"lower-case kind":    strings.Replace(listYAML(), "kind: Node", "kind: node", 1),
		"appended yaml":      nodeYAML + podYAML,
		"appended json":      node + pod,
		"json documents":     "---\n" + node + "---\n" + pod,
		"json array":         "[" + node + "," + pod + "]",
		"list within list":   `{"kind":"List","items":[` + asJSON(t, listYAML()) + `]}`,
		"typed list":         `{"kind":"NodeList","items":[{"metadata":{"name":"w1"},"spec":{"taints":[{"key":"a","effect":"NoSchedule"}]}}]}` + pod,
		"pasted in ticket":   "```yaml\n$ kubectl get nodes,pods -o yaml\n" + listYAML() + "```\n",
		"same pod twice":     listYAML() + listYAML(),
		"crlf and bom":       "\ufeff" + strings.ReplaceAll(listYAML(), "\n", "\r\n"),
		"powershell yaml":    utf16(unicode.LittleEndian, listYAML()),
		"big-endian json":    utf16(unicode.BigEndian, asJSON(t, listYAML())),
		"two in one fence":   "Here it is:\n\n```json\n" + node + pod + "```\nAny idea?\n",
		"two under a prompt": "ops@laptop ~ % kubectl get no -o json; kubectl get po -o json\n" + node + pod + "Connection to bastion closed.\n",
		"yaml then json":     nodeYAML + pod,
		"json then yaml":     node + podYAML,
		"two indented":       "    " + strings.ReplaceAll(nodeYAML+podYAML, "\n", "\n    "),
		"two with boms":      "\ufeff" + nodeYAML + "\ufeff" + podYAML,
		"document ends":      nodeYAML + "...\n" + podYAML,
		"cluster-info dump": `{"items":[{"metadata":{"name":"w1"},"spec":{"taints":[{"key":"a","effect":"NoSchedule"}]}}],"kind":"NodeList"}` +
			"\n==== START logs for container c of pod a/b ====\n{\"level\":\nkind: Node==== END logs for container c of pod a/b ====\n" + pod,
		"merge key":         nodeYAML + "---\n" + strings.Replace(podYAML, "{cpu: 250m}", "{<<: {cpu: 1}, cpu: 250m}", 1),
		"harmless an alias": nodeYAML + "---\n" + strings.Replace(podYAML, "requests: {cpu: 250m}", "limits: &r {cpu: 250m}\n      requests: *r", 1),
	} {
		t.Run(name, func(t *testing.T) {
			inv, err := read(strings.NewReader(text))
			if err != nil {
				t.Fatal(err)
			}
			nodes, tenants := inv.Nodes(), inv.Tenants("w1")
			if len(nodes) != 1 || len(nodes[0].Spec.Taints) != 1 || len(tenants) != 1 || tenants[0].Requests[0].Amount != 250 || len(inv.Workloads) == 0 {
				t.Errorf("nodes %v, tenants %v, workloads %v", nodes, tenants, inv.Workloads)
			}
		})
	}
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	levels := []string{"a0: &a0 [x, x, x, x, x, x, x, x, x]"}
	for i := 1; i < 12; i++ {
		levels = append(levels, fmt.Sprintf("a%d: &a%d [%s]", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9)))
	}
	laughs := strings.Join(levels, "\n") + "\n"
	lines := strings.SplitAfter(asJSON(t, listYAML()), "\n")
	for name, c := range map[string]struct{ text, want string }{
		"empty":              {" \n", "empty"},
		"another table":      {"NAME   TYPE        CLUSTER-IP\nweb    ClusterIP   10.0.0.9\n", "kubectl get nodes,pods"},
		"cut with a message": {"apiVersion: v1\nitems:\n- kind: Event\n  message: 0/3 nodes are available\n", "cut short"},
		"gzip":               {"\x1f\x8b\x08\x00", "not text"},
		"cut json":           {strings.Join(lines[:9], ""), "cut short: it ends at line 9"},
		"cut after item":     {`{"items":[` + "\n" + `{"kind":"Service"}`, "cut short: it ends at line 2"},
		"cut yaml":           {"apiVersion: v1\nitems:\n" + item(nodeYAML), "cut short: it ends at line 10"},
		"cut in a quote":     {nodeYAML + "status:\n  phase: \"Run", "cut short"},
		"broken json":        {strings.Join(lines[:7], "") + "oops\n" + strings.Join(lines[7:], ""), "line 8: not valid JSON"},
		"broken yaml":        {nodeYAML + "---\na: b\n c: d\ne: f\n", "line 11: not valid YAML"},
		"bad quantity":       {strings.Replace(podYAML, "250m", "2 cores", 1), `Pod "app": quantities must match`},
		"unquoted value":     {strings.Replace(nodeYAML, "key: a", "key: a, value: true", 1), "put the value in quotes"},
		"slow quantity":      {strings.Replace(podYAML, "250m", `"1e-999999999"`, 1), "two-digit exponent"},
		"slow limit":         {strings.Replace(podYAML, "requests: {cpu: 250m", `limits: {cpu: "1e-999999999"`, 1), "two-digit exponent"},
		"slow capacity":      {nodeYAML + `status: {capacity: {cpu: "1e-999999999"}}`, "two-digit exponent"},
		"no-break space":     {strings.Replace(nodeYAML, "kind: ", "kind:\u00a0", 1), "no-break spaces"},
		"bad time":           {strings.Replace(nodeYAML, "future: field", "creationTimestamp: '2026-01-12 08:14:05Z'", 1), "not in Kubernetes' form"},
		"headless table":     {"w1   Ready   <none>\n", "kubectl get nodes,pods"},
		"yaml key twice":     {nodeYAML + "spec: {}\n", `line 9: a key is given twice (key "spec"`},
		"twice by a merge":   {nodeYAML + "status: {<<: {a: b}, c: d, c: e}\n", `"c" is given twice`},
		"json key twice":     {`{"items":[` + "\n" + `{"kind":"Node","metadata":{"name":"a",` + "\n" + `"name":"b"}}]}`, `line 2: Node "b": a key is given twice (duplicate field "metadata.name")`},
		"items twice":        {`{"items":[],` + "\n" + `"items":[]}`, `line 2: the key "items" is given twice`},
		"text after json":    {asJSON(t, nodeYAML) + "and so on\n", "line 16"},
		"dedented rest":      {"  kind: Node\n  metadata: {name: a}\nmetadata: {name: b}\n", "line"},
		"endless log":        {"==== START logs for container c ====\na\n", "cut short"},
		"alias bomb":         {laughs, "aliases expand"},
		"long alias bomb":    {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 90) + "]\n", "aliases expand"},
		"deep json":          {`{"a":` + strings.Repeat("[", 20000), "nested deeper"},
		"deep yaml":          {"a: " + strings.Repeat("[", 20000), "nested deeper"},
		"deep lists":         {strings.Repeat(`{"kind":"List","items":[`, 9) + strings.Repeat("]}", 9), "nested deeper"},
		"huge object":        {`{"items":[{"a":"` + strings.Repeat("x", 2*maxObject), "limit of 16 MiB"},
		"huge yaml":          {strings.Repeat("# "+strings.Repeat("x", 1<<10)+"\n", maxYAML>>10), "-o json"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read(strings.NewReader(c.text))
			if err == nil || !strings.HasPrefix(err.Error(), "dump: ") || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestAListCutAnywhereIsNeverTakenForWhole(t *testing.T) {
	for _, whole := range []string{listYAML(), asJSON(t, listYAML())} {
		for end := 1; end < len(whole)-len("List\n"); end++ {
			if _, err := read(strings.NewReader(whole[:end])); err == nil {
				t.Errorf("accepted %q", whole[:end])
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(listYAML())
	f.Add(asJSON(f, listYAML()))
	f.Add("a: &a [b]\n---\nc: *a\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := read(strings.NewReader(text)); err != nil && !strings.HasPrefix(err.Error(), "dump: ") {
			t.Errorf("the error names no file: %v", err)
		}
	})
}
