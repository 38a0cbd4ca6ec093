package process

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// exitGrace is how long a server has to exit by itself once its input is closed.
const exitGrace = time.Second

// startTethered starts cmd in a job that Windows ends when its one handle is
// closed, which happens even when this program is killed outright.
func startTethered(cmd *exec.Cmd, _ *os.File) (end func(<-chan struct{}), err error) {
	// It starts suspended so that it has no children before it is in the job.
	cmd.SysProcAttr = &syscall.SysProcAttr{HideWindow: true, CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_SUSPENDED}
	if extension := strings.ToLower(filepath.Ext(cmd.Path)); extension == ".cmd" || extension == ".bat" {
		if cmd.SysProcAttr.CmdLine, err = batchLine(cmd.Path, cmd.Args[1:]); err != nil {
			return nil, err
		}
		system, err := windows.GetSystemDirectory()
		if err != nil {
			return nil, err
		}
		cmd.Path = filepath.Join(system, "cmd.exe")
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	if err := startInJob(cmd, job); err != nil {
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	return func(exited <-chan struct{}) {
		select {
		case <-exited:
		case <-time.After(exitGrace):
		}
		_ = windows.CloseHandle(job) // the handle is ours and open
	}, nil
}

func startInJob(cmd *exec.Cmd, job windows.Handle) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	var err error
	unheld := cmd.Process.WithHandle(func(handle uintptr) {
		if err = windows.AssignProcessToJobObject(job, windows.Handle(handle)); err == nil {
			err = resume(uint32(cmd.Process.Pid))
		}
	})
	if err = errors.Join(unheld, err); err != nil {
		_ = cmd.Process.Kill() // the first error is the one to report
		_ = cmd.Wait()
	}
	return err
}

// resume finds the process's only thread, whose handle os.StartProcess drops.
func resume(pid uint32) error {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return err
	}
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	for err = windows.Thread32First(snapshot, &entry); err == nil && entry.OwnerProcessID != pid; {
		err = windows.Thread32Next(snapshot, &entry)
	}
	if err = errors.Join(err, windows.CloseHandle(snapshot)); err != nil {
		return err
	}
	thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, entry.ThreadID)
	if err != nil {
		return err
	}
	_, err = windows.ResumeThread(thread)
	return errors.Join(err, windows.CloseHandle(thread))
}
