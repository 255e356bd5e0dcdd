package runner

import (
	"fmt"
	"hash/crc32"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/drover-dev/drover/api"
)

// The ports for workspaces lie above the usual ones of dev servers, and below those that systems hand out.
const (
	firstPort = 12_000
	blocks    = 2_000
)

// ports gives each workspace a block of its own. A file named by a block's first port holds its folder.
type ports struct {
	dir string

	mu       sync.Mutex // covers the fields below
	byFolder map[string]int
	taken    map[int]bool
}

// claim returns a folder's block. One that has none gets back the one it had, if that is free. It is 0 if none is.
func (ps *ports) claim(folder string, had int) int {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.loadLocked(); ps.byFolder[folder] != 0 {
		return ps.byFolder[folder]
	}
	// Starting from the folder's name keeps two homes apart, which cannot see each other's claims.
	start := int(crc32.ChecksumIEEE([]byte(folder)) % blocks)
	if had >= firstPort {
		start = (had - firstPort) / api.Ports
	}
	for i := range blocks {
		if port := firstPort + (start+i)%blocks*api.Ports; !ps.taken[port] && unused(port) {
			ps.byFolder[folder], ps.taken[port] = port, true
			_ = os.WriteFile(filepath.Join(ps.dir, strconv.Itoa(port)), []byte(folder), 0o600) // the hub remembers it too
			return port
		}
	}
	return 0
}

func (ps *ports) release(folder string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.loadLocked(); ps.byFolder[folder] != 0 {
		os.Remove(filepath.Join(ps.dir, strconv.Itoa(ps.byFolder[folder])))
		delete(ps.taken, ps.byFolder[folder])
		delete(ps.byFolder, folder)
	}
}

func (ps *ports) loadLocked() {
	if ps.byFolder != nil {
		return
	}
	ps.byFolder, ps.taken = map[string]int{}, map[int]bool{}
	_ = os.MkdirAll(ps.dir, 0o700)
	claims, _ := os.ReadDir(ps.dir)
	for _, claim := range claims {
		folder, _ := os.ReadFile(filepath.Join(ps.dir, claim.Name()))
		if port, err := strconv.Atoi(claim.Name()); err == nil {
			ps.byFolder[string(folder)], ps.taken[port] = port, true
		}
	}
}

// unused reports whether nothing listens on a block.
func unused(first int) bool {
	for port := first; port < first+api.Ports; port++ {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			return false
		}
		listener.Close()
	}
	return true
}
