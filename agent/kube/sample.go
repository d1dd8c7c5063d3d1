package kube

import (
	"context"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// SampleNodes visits the nodes that have the labels, a small page at a time, for as long as visit wants more.
func (c *Client) SampleNodes(ctx context.Context, selector string, page int, visit func(*corev1.Node) (more bool)) error {
	for token := ""; ; {
		list := &corev1.NodeList{}
		err := c.collection("nodes", "").Param("labelSelector", selector).Param("limit", strconv.Itoa(page)).Param("continue", token).
			SetHeader("Accept", acceptProtobuf).Timeout(PageTimeout).Do(ctx).Into(list)
		if err != nil {
			return err
		}
		for i := range list.Items {
			if !visit(&list.Items[i]) {
				return nil
			}
		}
		if token = list.Continue; token == "" {
			return nil
		}
	}
}
