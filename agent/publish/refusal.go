package publish

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"nodevet/probes/words"
)

// searchEvery bounds how often a refused write is followed by others that look for what was refused.
const searchEvery = time.Minute

// refusedForContent is also true of a role that may not patch at all, which only a patch with no condition tells apart.
func refusedForContent(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// patch writes the conditions. An admission policy refuses a whole patch for one type that it does not list, so such a
// type is found, and left out until the next heartbeat.
func (w *NodeWriter) patch(ctx context.Context, all []corev1.NodeCondition, annotation string, heartbeat bool) error {
	var usual, doubtful []corev1.NodeCondition
	for _, condition := range all {
		if w.isRefused(condition.Type) {
			doubtful = append(doubtful, condition)
		} else {
			usual = append(usual, condition)
		}
	}
	err := w.send(ctx, usual, annotation)
	if refusedForContent(err) && time.Since(w.searched) >= searchEvery {
		if w.searched = time.Now(); w.send(ctx, nil, annotation) == nil {
			w.searched, err = time.Time{}, w.sendInHalves(ctx, usual, annotation)
		}
	}
	for i := range doubtful {
		if err == nil && heartbeat {
			err = w.sendInHalves(ctx, doubtful[i:i+1], annotation)
		}
	}
	return err
}

func (w *NodeWriter) sendInHalves(ctx context.Context, conditions []corev1.NodeCondition, annotation string) error {
	err := w.send(ctx, conditions, annotation)
	switch half := len(conditions) / 2; {
	case !refusedForContent(err), len(conditions) == 0:
		return err
	case half == 0:
		w.refuse(conditions[0].Type, "cannot publish this condition; the others are published", err)
		return nil
	default:
		return errors.Join(w.sendInHalves(ctx, conditions[:half], annotation), w.sendInHalves(ctx, conditions[half:], annotation))
	}
}

func (w *NodeWriter) send(ctx context.Context, conditions []corev1.NodeCondition, annotation string) error {
	node, err := w.link.api.PatchStatus(ctx, conditions, annotation)
	if err != nil {
		return err
	}
	w.link.wrote(node)
	w.keepRefused(func(kind corev1.NodeConditionType) bool {
		return !slices.ContainsFunc(conditions, func(c corev1.NodeCondition) bool { return c.Type == kind })
	})
	return nil
}

// retire removes the conditions whose checks are gone. One that stayed would never change again, even if it is True.
func (w *NodeWriter) retire(ctx context.Context, retired []corev1.NodeConditionType, heartbeat bool) error {
	for _, kind := range retired {
		if w.isRefused(kind) && !heartbeat {
			continue
		}
		switch node, err := w.link.api.RemoveCondition(ctx, kind); {
		case err == nil:
			w.link.wrote(node)
		case refusedForContent(err):
			w.refuse(kind, "cannot remove this condition, which no check feeds any more", err)
		default:
			return err
		}
	}
	return nil
}

func (w *NodeWriter) isRefused(kind corev1.NodeConditionType) bool {
	return slices.Contains(w.link.refusedConditions(), kind)
}

func (w *NodeWriter) refuse(kind corev1.NodeConditionType, consequence string, err error) {
	w.link.failures[classify(err)].Add(1)
	if !w.isRefused(kind) {
		const longest = 600
		w.link.refused.Store(new(append(slices.Clone(w.link.refusedConditions()), kind)))
		w.link.writing.log.Error(consequence, "condition", kind, "error", words.Line(err.Error(), longest),
			"needs", "its type in the chart's admissionPolicy.extraConditions")
	}
}

func (w *NodeWriter) keepRefused(keep func(corev1.NodeConditionType) bool) {
	w.link.refused.Store(new(slices.DeleteFunc(slices.Clone(w.link.refusedConditions()), func(kind corev1.NodeConditionType) bool { return !keep(kind) })))
}
