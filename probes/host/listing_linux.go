package host

import (
	"errors"
	"io/fs"
	"iter"
	"os"
)

// names lists an open directory a batch at a time, so that its size does not matter, for as long as the budget lasts.
func (b *Budget) names(dir *os.File) iter.Seq[string] {
	const batch = 128
	return func(yield func(string) bool) {
		for {
			names, err := dir.Readdirnames(batch)
			for _, name := range names {
				if !b.Spend() || !yield(name) {
					return
				}
			}
			if err != nil {
				return
			}
		}
	}
}

// failed notes a refusal. Other errors are of files and processes that went away during the scan.
func (b *Budget) failed(err error) bool {
	b.Denied = b.Denied || errors.Is(err, fs.ErrPermission)
	return err != nil
}
