package dispatch

// workers run jobs on goroutines that they reuse, since a new one must first
// grow its stack. There are as many as have been needed at once.
type workers struct {
	work func(*job)
	idle chan *job // unbuffered; nil dismisses a worker
}

func (w workers) run(j *job) {
	if !w.offer(j) {
		go w.serve(j)
	}
}

func (w workers) serve(j *job) {
	for ; j != nil; j = <-w.idle {
		w.work(j)
	}
}

func (w workers) dismissIdle() {
	for w.offer(nil) {
	}
}

func (w workers) offer(j *job) (taken bool) {
	select {
	case w.idle <- j:
		return true
	default:
		return false
	}
}
