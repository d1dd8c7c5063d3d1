package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"nodevet/agent/cluster"
	"nodevet/agent/config"
	"nodevet/agent/report"
)

// AddOutputFlag declares --output.
func AddOutputFlag(cmd *cobra.Command) *report.Format {
	format := report.Text
	cmd.Flags().VarP(&format, "output", "o", "print as text, json or yaml")
	CompleteFlag(cmd, "output", report.Formats())
	return &format
}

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
// goes into cluster.Access. The namespace is left to the command.
func (s *Settings) AddKubectlFlags() *clientcmd.ConfigOverrides {
	overrides, names := &clientcmd.ConfigOverrides{}, clientcmd.RecommendedConfigOverrideFlags("")
	names.CurrentContext, names.ContextOverrideFlags.Namespace = clientcmd.FlagInfo{}, clientcmd.FlagInfo{}
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(overrides, s.Cmd.Flags(), names)
	return overrides
}

// ClusterAccess says which cluster the settings name.
func ClusterAccess(c *config.Config) cluster.Access {
	return cluster.Access{Kubeconfig: c.Kubeconfig, Context: c.Context, Server: c.APIServer}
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
