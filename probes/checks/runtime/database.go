package runtime

import (
	"context"
	"path/filepath"
	"strings"

	"nodevet/probes/bolt"
	"nodevet/probes/health"
	"nodevet/probes/logs"
	"nodevet/probes/logs/logfile"
	"nodevet/probes/logs/signature"
)

// withDamagedDatabase looks at containerd's metadata database itself, which names the file, and needs no log.
func (c *healthCheck) withDamagedDatabase(ctx context.Context, result health.Result) health.Result {
	// Words that name something else, or a stop that was asked for, rule the database out.
	said := result.Evidence.Because + result.Evidence.Quote.Text
	if c.Runtime.Program(ctx) != "containerd" || said != "" && !logs.ContainsAny(said, "bolt", "meta.db") {
		return result
	}
	root := c.Runtime.ImageDir(ctx)
	if strings.HasPrefix(filepath.Base(root), "io.containerd.") {
		root = filepath.Dir(root)
	}
	path := filepath.Join(root, "io.containerd.metadata.v1.bolt", "meta.db")
	file, info, err := logfile.Open(c.Host.BestEffort(), path)
	if err != nil {
		return result
	}
	defer file.Close()
	// containerd starts afresh on an empty file.
	damage := bolt.Damage(file)
	if damage == "" || info.Size() == 0 {
		return result
	}
	if result.Cause == "" {
		result.Cause = damage
		result = result.Because("its metadata database %s is damaged: %s", path, damage)
	}
	return result.WithRemedy("%s", signature.DatabaseRemedy(path))
}
