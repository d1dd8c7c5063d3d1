package report

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableColour asks the console to interpret escape codes, which Server 2019's does not by default.
func enableColour(console *os.File) bool {
	handle := windows.Handle(console.Fd())
	var mode uint32
	return windows.GetConsoleMode(handle, &mode) == nil &&
		windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
