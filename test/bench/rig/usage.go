package rig

import (
	"context"
	"math"
	"os"

	"github.com/prometheus/procfs"
)

// CPU is user and system time in seconds. A field is NaN where /proc does not show the process.
type CPU struct {
	Sender   float64
	Postgres float64
	Harness  float64 // publisher and receiver
}

// Since is the time used after an earlier reading.
func (c CPU) Since(earlier CPU) CPU {
	return CPU{c.Sender - earlier.Sender, c.Postgres - earlier.Postgres, c.Harness - earlier.Harness}
}

// CPU reads the time that each part has used since it started.
func (r *Rig) CPU(ctx context.Context) CPU {
	return CPU{Sender: processCPU(r.process.pid), Postgres: r.postgresCPU(ctx), Harness: processCPU(os.Getpid())}
}

// PeakMemoryMB is the most that the sender has had resident, or NaN where /proc does not say.
func (r *Rig) PeakMemoryMB() float64 {
	proc, err := procfs.NewProc(r.process.pid)
	if err != nil {
		return math.NaN()
	}
	status, err := proc.NewStatus()
	if err != nil {
		return math.NaN()
	}
	return float64(status.VmHWM) / 1e6
}

func processCPU(pid int) float64 {
	stat, err := statOf(pid)
	if err != nil {
		return math.NaN()
	}
	return stat.CPUTime()
}

// postgresCPU adds up the postmaster, its living children and those it has reaped.
func (r *Rig) postgresCPU(ctx context.Context) float64 {
	var backendPID int
	if err := r.DB.QueryRow(ctx, `SELECT pg_backend_pid()`).Scan(&backendPID); err != nil {
		return math.NaN()
	}
	// In a container, the backend's id names some other process of ours, or none.
	backend, err := statOf(backendPID)
	if err != nil || backend.Comm != "postgres" {
		return math.NaN()
	}
	procs, err := procfs.AllProcs()
	if err != nil {
		return math.NaN()
	}
	total := 0.0
	for _, proc := range procs {
		stat, err := proc.Stat()
		if err == nil && (stat.PID == backend.PPID || stat.PPID == backend.PPID) {
			reaped := procfs.ProcStat{UTime: uint(stat.CUTime), STime: uint(stat.CSTime)}
			total += stat.CPUTime() + reaped.CPUTime()
		}
	}
	return total
}

func statOf(pid int) (procfs.ProcStat, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return proc.Stat()
}
