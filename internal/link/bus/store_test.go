package bus

import (
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/drover-dev/drover/internal/link"
)

// The limit on file size stands in for a full disk: a write is cut short, and the next fails. It holds for the whole
// process, so this test is not parallel.
func TestFullDiskLosesNothing(t *testing.T) {
	r := newRig(t)
	log, lines := logLines()
	r.log = log
	runner := r.runner()

	var normal syscall.Rlimit
	r.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &normal))
	r.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 700_000, Max: normal.Max}))
	makeRoom := func() { r.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &normal)) }

	const total = 1500
	padding := strings.Repeat("x", 10_000)
	var emitting sync.WaitGroup
	defer emitting.Wait()
	defer makeRoom()
	emitting.Go(func() {
		for i := range total {
			runner.Emit(numbered(i, padding))
		}
	})
	awaitLine(t, lines, "is the disk full?")
	runner.queue.mu.Lock()
	if size := runner.queue.size; size > maxQueued+2*len(padding) {
		t.Errorf("%d bytes wait in memory", size)
	}
	runner.queue.mu.Unlock()

	// What was stored can be read while the disk is still full.
	hub := r.hub(link.Position{})
	n := hub.count(0, 1)
	makeRoom()
	hub.count(n, total)
}
