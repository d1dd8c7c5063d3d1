package cri

import (
	"context"
	"sync"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

const (
	imageDirTimeout = 2 * time.Second
	imageDirRetry   = 30 * time.Second
	imageDirMaxAge  = 10 * time.Minute
)

type imageDir struct {
	sync.Mutex
	path    string
	told    bool
	expires time.Time
}

// ImageDir returns where the runtime keeps images: as it last said, or else where the distribution usually does.
func (c *Client) ImageDir(ctx context.Context) string {
	dir := &c.images
	dir.Lock()
	defer dir.Unlock()
	if time.Now().Before(dir.expires) {
		return dir.path
	}
	dir.expires = time.Now().Add(imageDirRetry)
	if path := c.askImageDir(ctx); path != "" {
		dir.path, dir.told, dir.expires = path, true, time.Now().Add(imageDirMaxAge)
	} else if !dir.told {
		dir.path = c.host.FirstPresent(c.profile.ImageDirs...)
	}
	return dir.path
}

func (c *Client) askImageDir(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, imageDirTimeout)
	defer cancel()
	conn, err := c.Connect(ctx)
	if err != nil {
		return ""
	}
	info, err := conn.Images.ImageFsInfo(ctx, &runtimeapi.ImageFsInfoRequest{})
	if err != nil || len(info.GetImageFilesystems()) == 0 {
		return ""
	}
	return info.GetImageFilesystems()[0].GetFsId().GetMountpoint()
}
