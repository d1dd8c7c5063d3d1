package eventlog

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	wevtapi   = windows.NewLazySystemDLL("wevtapi.dll")
	evtQuery  = wevtapi.NewProc("EvtQuery")
	evtNext   = wevtapi.NewProc("EvtNext")
	evtRender = wevtapi.NewProc("EvtRender")
	evtClose  = wevtapi.NewProc("EvtClose")
)

// Backward gives the events of a log that an XPath query selects, newest first, until yield returns false.
// The error is errors.ErrUnsupported on a system with no event log, such as Wine.
func Backward(channel, query string, yield func(Event) bool) error {
	const byChannel, newestFirst, patienceMillis = 0x1, 0x200, 5000
	if evtQuery.Find() != nil {
		return errors.ErrUnsupported
	}
	path, xpath := windows.StringToUTF16Ptr(channel), windows.StringToUTF16Ptr(query)
	results, _, err := evtQuery.Call(0, uintptr(unsafe.Pointer(path)), uintptr(unsafe.Pointer(xpath)), byChannel|newestFirst)
	if results == 0 {
		if errors.Is(err, windows.ERROR_SUCCESS) { // Wine's stub fails without saying why.
			return errors.ErrUnsupported
		}
		return fmt.Errorf("opening the %s log: %w", channel, err)
	}
	defer evtClose.Call(results) //nolint:errcheck // Nothing was written.
	for {
		var (
			handle   uintptr
			returned uint32
		)
		ok, _, err := evtNext.Call(results, 1, uintptr(unsafe.Pointer(&handle)), patienceMillis, 0, uintptr(unsafe.Pointer(&returned)))
		if ok == 0 {
			if errors.Is(err, windows.ERROR_NO_MORE_ITEMS) {
				return nil
			}
			return fmt.Errorf("reading the %s log: %w", channel, err)
		}
		// One event that is damaged must not hide the others.
		if event, err := Parse(render(handle)); err == nil && !yield(event) {
			return nil
		}
	}
}

// render returns an event's XML, or "", and closes its handle.
func render(handle uintptr) string {
	const asXML = 1
	defer evtClose.Call(handle) //nolint:errcheck // Nothing was written.
	var needed, properties uint32
	_, _, _ = evtRender.Call(0, handle, asXML, 0, 0, uintptr(unsafe.Pointer(&needed)), uintptr(unsafe.Pointer(&properties)))
	text := make([]uint16, needed/2+1)
	_, _, _ = evtRender.Call(0, handle, asXML, uintptr(needed), uintptr(unsafe.Pointer(&text[0])), uintptr(unsafe.Pointer(&needed)), uintptr(unsafe.Pointer(&properties)))
	return windows.UTF16ToString(text)
}
