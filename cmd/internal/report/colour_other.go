//go:build !windows

package report

import "os"

func enableColour(*os.File) bool { return true }
