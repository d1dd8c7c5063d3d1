package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"nodevet/agent/config"
	"nodevet/agent/kube"
	"nodevet/cmd/internal/report"
	"nodevet/probes/words"
)

// AddOutputFlag declares --output, with any formats that the command has beside the usual three.
func AddOutputFlag(cmd *cobra.Command, more ...report.Format) *report.Format {
	flag := &formatFlag{report.Text, slices.Concat([]report.Format{report.Text}, more, []report.Format{report.JSON, report.YAML})}
	cmd.Flags().VarP(flag, "output", "o", "print as "+strings.Replace(words.List(flag.valid), " and ", " or ", 1))
	CompleteFlag(cmd, "output", flag.valid)
	return &flag.format
}

type formatFlag struct {
	format report.Format
	valid  []report.Format
}

func (f *formatFlag) Set(name string) error {
	if !slices.Contains(f.valid, report.Format(name)) {
		return words.Unknown("format", name, f.valid)
	}
	f.format = report.Format(name)
	return nil
}

func (f *formatFlag) String() string { return string(f.format) }
func (*formatFlag) Type() string     { return "format" }

// AddClusterFlags declares the flags that ClusterAccess reads.
func (s *Settings) AddClusterFlags() {
	flags := s.Cmd.Flags()
	Bind(s, flags.String, "kubeconfig", "reach the cluster with this kubeconfig `file`",
		func(c *config.Config) *string { return &c.Kubeconfig })
	Bind(s, flags.String, "context", "use this context of the kubeconfig",
		func(c *config.Config) *string { return &c.Context })
	Bind(s, flags.String, "api-server", "reach the API server at this `URL` instead",
		func(c *config.Config) *string { return &c.APIServer })
}

// AddKubectlFlags adds the rest of kubectl's connection flags, such as --server, --token and --as. The result
// goes into kube.Access. The namespace is left to the command.
func (s *Settings) AddKubectlFlags() *clientcmd.ConfigOverrides {
	overrides, names := &clientcmd.ConfigOverrides{}, clientcmd.RecommendedConfigOverrideFlags("")
	names.CurrentContext, names.ContextOverrideFlags.Namespace = clientcmd.FlagInfo{}, clientcmd.FlagInfo{}
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	if s.Cmd.Flags().Lookup("server") != nil { // That of preflight means something else.
		names.ClusterOverrideFlags.APIServer = clientcmd.FlagInfo{}
	}
	clientcmd.BindOverrideFlags(overrides, s.Cmd.Flags(), names)
	return overrides
}

// ClusterAccess says which cluster the settings name.
func ClusterAccess(c *config.Config) kube.Access {
	return kube.Access{Kubeconfig: c.Kubeconfig, Context: c.Context, Server: c.APIServer}
}

// CompleteFlag offers the shell a fixed list of values.
func CompleteFlag[S ~string](cmd *cobra.Command, flag string, values []S) {
	names := make([]string, len(values))
	for i, value := range values {
		names[i] = string(value)
	}
	// Registration fails only for a flag that does not exist, which costs no more than its completion.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
}
