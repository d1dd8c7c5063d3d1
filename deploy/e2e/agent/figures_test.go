//go:build e2e && linux

package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

const tolerance = 0.05

// summary is the part of the kubelet's /stats/summary that eviction is decided on.
type summary struct {
	Node struct {
		Memory           usage
		Fs               usage
		Runtime          struct{ ImageFs usage }
		Rlimit           struct{ Maxpid, Curproc int64 }
		SystemContainers []struct {
			Name   string
			Memory usage
		}
	}
}

type usage struct{ AvailableBytes, InodesFree int64 }

func (s summary) signals() map[health.ID]int64 {
	node := s.Node
	signals := map[health.ID]int64{
		health.MemoryAvailable:   node.Memory.AvailableBytes,
		health.NodeFSAvailable:   node.Fs.AvailableBytes,
		health.NodeFSInodesFree:  node.Fs.InodesFree,
		health.ImageFSAvailable:  node.Runtime.ImageFs.AvailableBytes,
		health.ImageFSInodesFree: node.Runtime.ImageFs.InodesFree,
		health.PIDAvailable:      node.Rlimit.Maxpid - node.Rlimit.Curproc,
	}
	for _, container := range node.SystemContainers {
		if container.Name == "pods" {
			signals[health.AllocatableMemoryAvailable] = container.Memory.AvailableBytes
		}
	}
	return signals
}

// testFiguresAgree retries because the kubelet's figures are up to 15 seconds old.
func testFiguresAgree(t *testing.T, l *lab.Lab, node *lab.Node) {
	var table string
	lab.Eventually(t, lab.Timeout, func() error {
		body, err := node.GetLocal(t, "/status")
		var report health.Report
		if err := errors.Join(err, json.Unmarshal([]byte(body), &report)); err != nil {
			return err
		}
		var stats summary
		l.Get(t, "/api/v1/nodes/"+node.Name+"/proxy/stats/summary", &stats)
		theirs, agreed := stats.signals(), 0
		table = ""
		for _, check := range report.Checks {
			if want := theirs[check.ID]; want > 0 && check.Facts.Signal != nil {
				apart := math.Abs(float64(check.Facts.Available-want)) / float64(want)
				table += fmt.Sprintf("\n%-28s nodevet %11d  kubelet %11d  %.2f%%", check.ID, check.Facts.Available, want, 100*apart)
				if apart <= tolerance {
					agreed++
				}
			}
		}
		if agreed != len(health.Signals()) {
			return fmt.Errorf("only %d signals agree:%s", agreed, table)
		}
		return nil
	})
	t.Log(table)
}
