package proxy

import (
	"fmt"
	"io"
	"net/http"
	"strings"
)

const (
	updatesStart = `<Envelope><Body><WaitForUpdatesExResponse>`
	updatesEnd   = `</WaitForUpdatesExResponse></Body></Envelope>`
	stalledMiB   = 60
)

// answerWithoutEnd plays a vCenter that never pauses, never finishes its pages, or never finishes one reply.
func answerWithoutEnd(w http.ResponseWriter, r *http.Request, fault Fault) {
	switch fault.Kind {
	case NoNews:
		_, _ = io.WriteString(w, updatesStart+updatesEnd)
	case EndlessPages:
		fmt.Fprintf(w, `%s<returnval><version>%d</version><filterSet>`, updatesStart, fault.Hits)
		for index := range 200 {
			fmt.Fprintf(w, `<objectSet><kind>enter</kind><obj type="VirtualMachine">vm-%d-%d</obj>`+
				`<changeSet><name>name</name><op>assign</op><val>%s</val></changeSet></objectSet>`,
				fault.Hits, index, strings.Repeat("n", 2000))
		}
		_, _ = io.WriteString(w, `</filterSet><truncated>true</truncated></returnval>`+updatesEnd)
	default:
		piece := []byte(strings.Repeat(" ", 1<<20))
		for range stalledMiB {
			if _, err := w.Write(piece); err != nil {
				return
			}
		}
		select {
		case <-fault.cleared:
		case <-r.Context().Done():
		}
		panic(http.ErrAbortHandler)
	}
}
