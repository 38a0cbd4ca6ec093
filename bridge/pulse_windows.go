package bridge

import (
	"time"

	"golang.org/x/sys/windows"
)

// cpuTime returns what this process has used so far.
func cpuTime() time.Duration {
	var created, exited, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user) // a process may always ask about itself
	return durationOf(kernel) + durationOf(user)
}

func durationOf(ticks windows.Filetime) time.Duration {
	const tick = 100 * time.Nanosecond
	return time.Duration(int64(ticks.HighDateTime)<<32|int64(ticks.LowDateTime)) * tick
}
