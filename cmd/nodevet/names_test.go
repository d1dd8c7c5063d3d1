package main

import (
	"encoding/json"
	"flag"
	"log/slog"
	"net"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"

	"nodevet/agent/conditions"
	"nodevet/agent/config"
	"nodevet/agent/findings"
	"nodevet/agent/server"
	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/drain"
	"nodevet/cmd/nodevet/internal/explain/nodereport"
	"nodevet/cmd/nodevet/internal/explain/render"
	"nodevet/cmd/nodevet/internal/status"
	"nodevet/probes/health"
)

var releaseNames = flag.Bool("release-names", false, "add today's names to those that later releases must keep")

const releasedNames = "testdata/released-names.txt"

// Scripts, alerts and repair tools depend on these names. New ones need no entry until they are released.
func TestReleasedNamesAreKept(t *testing.T) {
	today := slices.Concat(commandNames(newRootCommand()), documentNames(), checkNames(t), metricNames(t), routeNames(t), chartNames(t))
	for _, kind := range conditions.Types() {
		today = append(today, "condition "+string(kind))
	}
	released := strings.FieldsFunc(repoFile(t, "cmd/nodevet/"+releasedNames), func(r rune) bool { return r == '\r' || r == '\n' })
	if *releaseNames {
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(released, today))))
		if err := os.WriteFile(releasedNames, []byte(strings.Join(all, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range released {
		if !slices.Contains(today, name) {
			t.Errorf("%s was released, and is gone", name)
		}
	}
}

func repoFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func commandNames(cmd *cobra.Command) []string {
	names := []string{"command " + cmd.CommandPath()}
	for _, alias := range cmd.Aliases {
		names = append(names, "command "+cmd.Parent().CommandPath()+" "+alias)
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			names = append(names, "flag "+cmd.CommandPath()+" --"+f.Name)
		}
		if f.Shorthand != "" {
			names = append(names, "flag "+cmd.CommandPath()+" -"+f.Shorthand)
		}
	})
	for _, child := range cmd.Commands() {
		if !child.Hidden {
			names = append(names, commandNames(child)...)
		}
	}
	return names
}

func documentNames() (names []string) {
	for title, document := range map[string]any{
		"config ": config.Config{}, "json check ": health.Report{}, "json check --list ": report.Catalogue{}, "json check --node ": report.Fleet{},
		"json annotation ": findings.Findings{}, "json status ": status.Report{}, "json explain node ": nodereport.Report{},
		"json explain pod ": render.Report{}, "json explain pod -A ": render.Overview{}, "json cleanup ": report.Removal{}, "json version ": report.Build{},
		"json preflight --for drain ": drain.Report{},
	} {
		names = append(names, fieldNames(title, reflect.TypeOf(document), nil)...)
	}
	return names
}

// fieldNames lists the dotted path of every JSON key under a type.
func fieldNames(prefix string, t reflect.Type, outer []reflect.Type) (names []string) {
	for t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || slices.Contains(outer, t) {
		return nil
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			names = append(names, fieldNames(prefix, field.Type, append(outer, t))...)
		case name != "" && name != "-":
			names = append(append(names, prefix+name), fieldNames(prefix+name+".", field.Type, append(outer, t))...)
		}
	}
	return names
}

func checkNames(t *testing.T) (names []string) {
	t.Helper()
	var catalogue report.Catalogue
	if err := json.Unmarshal([]byte(listChecks(t, "-o", "json")), &catalogue); err != nil {
		t.Fatal(err)
	}
	for _, entry := range catalogue.Checks {
		names = append(names, "check "+string(entry.ID))
	}
	return names
}

// metricNames reads the declarations, since most series exist only while they have a value.
func metricNames(t *testing.T) (names []string) {
	t.Helper()
	declaration, word := regexp.MustCompile(`(family|NewDesc)\("(\w+)", "[^"]*"(.*)`), regexp.MustCompile(`"(\w+)"`)
	for _, match := range declaration.FindAllStringSubmatch(repoFile(t, "agent/metrics/families.go"), -1) {
		name := "metric " + map[string]string{"family": "nodevet_"}[match[1]] + match[2]
		names = append(names, name)
		for _, label := range word.FindAllStringSubmatch(match[3], -1) {
			names = append(names, name+" "+label[1])
		}
	}
	for _, alert := range regexp.MustCompile(`alert: \w+`).FindAllString(repoFile(t, "deploy/chart/files/rules.yaml"), -1) {
		names = append(names, strings.Replace(alert, ":", "", 1))
	}
	return names
}

// routeNames returns the routes that the help names and the server answers.
func routeNames(t *testing.T) (names []string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	yes := func() bool { return true }
	routes := server.Routes{Metrics: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), Status: func() health.Report { return health.Report{} }, Alive: yes, Ready: yes}
	go func() { _ = server.Serve(t.Context(), listener, routes, slog.New(slog.DiscardHandler)) }()
	for _, route := range regexp.MustCompile(`/\w+`).FindAllString(helpOf("agent"), -1) {
		if response, err := http.Head("http://" + listener.Addr().String() + route); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			names = append(names, "route "+route)
		}
	}
	return names
}

func helpOf(command string) string {
	cmd, _, _ := newRootCommand().Find([]string{command})
	return cmd.Long
}

func chartNames(t *testing.T) []string {
	t.Helper()
	var values map[string]any
	if err := yaml.Unmarshal([]byte(repoFile(t, "deploy/chart/values.yaml")), &values); err != nil {
		t.Fatal(err)
	}
	delete(values, "defaultsOf") // It is no setting, and changes with each release.
	return valueNames("value ", values)
}

func valueNames(prefix string, values map[string]any) (names []string) {
	for key, value := range values {
		nested, _ := value.(map[string]any)
		names = append(append(names, prefix+key), valueNames(prefix+key+".", nested)...)
	}
	return names
}
