// Package local finds this node's witness through the container runtime, and so also while the API server is away.
package local

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/cri"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
	"nodevet/probes/witness"
)

var errMissing = errors.New("no witness pod runs on this node")

// Labels mark the witnesses' pods. Any tenant can copy them, so they count only in nodevet's namespace.
func Labels() map[string]string {
	return map[string]string{"app.kubernetes.io/name": "nodevet", "app.kubernetes.io/component": "witness"}
}

// Witness is the way to this node's. It is safe for concurrent use.
type Witness struct {
	Host      *host.Host
	Kubelet   *kubelet.Finder
	Runtime   *cri.Client
	Namespace string

	// uid is that of the pod that last answered, which it may still do when the runtime does not.
	uid atomic.Pointer[string]
	// restarted is when StartAfresh last acted.
	restarted atomic.Pointer[time.Time]
}

// sandbox returns the witness's running sandbox.
func (w *Witness) sandbox(ctx context.Context) (*runtimeapi.PodSandbox, error) {
	ready := &runtimeapi.PodSandboxStateValue{State: runtimeapi.PodSandboxState_SANDBOX_READY}
	list, err := w.Runtime.Sandboxes(ctx, &runtimeapi.PodSandboxFilter{State: ready, LabelSelector: Labels()})
	if err != nil {
		return nil, fmt.Errorf("the runtime cannot be asked for the witness: %w", err)
	}
	var newest *runtimeapi.PodSandbox
	for _, sandbox := range list {
		if sandbox.GetMetadata().GetNamespace() == w.Namespace && sandbox.GetCreatedAt() >= newest.GetCreatedAt() {
			newest = sandbox
		}
	}
	if newest == nil {
		return nil, errMissing
	}
	return newest, nil
}

// StartAfresh stops the witness's sandbox, so that the kubelet has to make a new one. It does so at most once in half an
// hour, also across restarts of the agent, and does not wait. The outcome shows in the kubelet's log like any pod's.
func (w *Witness) StartAfresh(ctx context.Context) {
	const rarely = 30 * time.Minute
	if last := w.restarted.Load(); last != nil && time.Since(*last) < rarely {
		return
	}
	sandbox, err := w.sandbox(ctx)
	if err != nil || sandbox.GetMetadata().GetAttempt() > 0 && time.Since(time.Unix(0, sandbox.GetCreatedAt())) < rarely {
		return
	}
	w.restarted.Store(new(time.Now()))
	go func() {
		// To give up halfway would leave the network plugin's work undone.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
		defer cancel()
		if conn, err := w.Runtime.Connect(ctx); err == nil {
			_, _ = conn.Runtime.StopPodSandbox(ctx, &runtimeapi.StopPodSandboxRequest{PodSandboxId: sandbox.GetId()})
		}
	}()
}

// Ask sends the witness a request. It also returns the witness's key.
func (w *Witness) Ask(ctx context.Context, request witness.Request) (report witness.Report, key string, err error) {
	if uid := w.uid.Load(); uid != nil {
		if report, err = w.ask(ctx, *uid, request); err == nil {
			return report, *uid, nil
		}
	}
	sandbox, err := w.sandbox(ctx)
	if err != nil {
		return report, "", err
	}
	uid := sandbox.GetMetadata().GetUid()
	w.uid.Store(&uid)
	if report, err = w.ask(ctx, uid, request); err != nil {
		return report, "", fmt.Errorf("the witness %s/%s does not answer: %w", w.Namespace, sandbox.GetMetadata().GetName(), err)
	}
	return report, uid, nil
}

func (w *Witness) ask(ctx context.Context, uid string, request witness.Request) (witness.Report, error) {
	volume := filepath.Join(w.Kubelet.Look(ctx).Settings.RootDir, "pods", uid, "volumes", "kubernetes.io~empty-dir", witness.Volume)
	conn, err := dial(ctx, w.Host, volume)
	if err != nil {
		return witness.Report{}, err
	}
	return witness.Ask(ctx, conn, request)
}
