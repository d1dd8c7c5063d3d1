package pods

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/cri"
	"nodevet/probes/health"
	"nodevet/probes/logs/signature"
	"nodevet/probes/runtimeconfig"
	"nodevet/probes/words"
)

const reasonImageMissing health.Reason = "SandboxImageMissing"

func (c *checks) sandboxImage(ctx context.Context) health.Result {
	s, err := c.readSetup(ctx)
	if err != nil {
		return runtimeSilent()
	}
	image := s.SandboxImage
	if image == "" {
		image = c.pinnedImage(ctx)
	}
	if image == "" {
		return health.Skipped("the runtime does not say which sandbox image it uses")
	}
	answer, err := cri.Ask(ctx, c.Runtime, func(ctx context.Context, conn *cri.Connection) (*runtimeapi.ImageStatusResponse, error) {
		return conn.Images.ImageStatus(ctx, &runtimeapi.ImageStatusRequest{Image: &runtimeapi.ImageSpec{Image: image}})
	})
	switch {
	case err != nil:
		return runtimeSilent()
	case answer.GetImage() != nil:
		return health.Passed("the runtime has its sandbox image, %s", image).WithFacts(health.Facts{Wanted: image}).TriedAt(time.Now(), reasonImageMissing)
	}
	return c.judgeMissingImage(ctx, s, image).WithFacts(health.Facts{Wanted: image})
}

func (c *checks) judgeMissingImage(ctx context.Context, s *setup, image string) health.Result {
	remedy := signature.SandboxImageRemedy
	registry, _, _ := strings.Cut(image, "/")
	// containerd 2 does not tell its mirrors, and has this directory by default.
	_, mirrored := s.Registry.Mirrors[registry]
	_, allMirrored := s.Registry.Mirrors["*"]
	for _, dir := range append(strings.Split(s.Registry.ConfigPath, ":"), "/etc/containerd/certs.d") {
		mirrored = mirrored || dir != "" && (c.Host.Exists(dir+"/"+registry) || c.Host.Exists(dir+"/_default"))
	}
	if !mirrored && !allMirrored && c.nothingServes(registry) {
		return health.Failed(reasonImageMissing, "the sandbox image %s, which every pod needs, is not on this node, and no registry listens on %s", image, registry).
			WithRemedy("%s", remedy)
	}
	if sandboxes, _ := c.Runtime.Sandboxes(ctx, nil); len(sandboxes) > 0 && c.Stage != health.BeforeJoin {
		return health.Warned(reasonImageMissing, "the sandbox image %s is not on this node, though pods have run here; the next pod starts only if it can be pulled", image).
			WithRemedy("run `crictl pull %s`; if that fails, %s", words.Shell(image), remedy)
	}
	return health.Skipped("the sandbox image %s has not been pulled yet, and whether it can be shows with the first pod", image)
}

// nothingServes reports whether a registry is on this host, and has no listener.
func (c *checks) nothingServes(registry string) bool {
	name, ports := registry, []int{80, 443}
	if before, port, err := net.SplitHostPort(registry); err == nil {
		name = before
		ports[0], _ = strconv.Atoi(port)
		ports = ports[:1]
	}
	// A NodePort needs no listener.
	const firstNodePort = 30000
	if name != "localhost" && name != "127.0.0.1" || ports[0] >= firstNodePort {
		return false
	}
	listeners, err := c.Host.Listeners(ports...)
	return err == nil && len(listeners) == 0
}

// pinnedImage reads the config of containerd 2, whose status leaves the image out.
func (c *checks) pinnedImage(ctx context.Context) string {
	process := c.Logs.Runtime.Process(ctx)
	// k3s blanks its containerd's command line, and the usual file is then that of another containerd.
	if process == nil || process.Name != "containerd" || c.Profile.Runtime.Bundled && strings.Join(process.Args, "") == "" {
		return ""
	}
	config, err := runtimeconfig.Containerd(c.Host.BestEffort(), process.Args, runtimeconfig.Release{Major: 2, Minor: -1})
	edited := slices.ContainsFunc(config.Files, func(file string) bool {
		info, err := c.Host.Stat(file)
		return err != nil || info.ModTime().After(c.Logs.Runtime.Started().Add(time.Second))
	})
	if err != nil || edited || errors.Is(config.Mistake, fs.ErrNotExist) { // It need not be what containerd runs with.
		return ""
	}
	return config.SandboxImage
}
