package process

import (
	"fmt"
	"os"
)

// Build tells one file of this program from another, as two builds of the same version can differ too. It describes the
// file that is on disk now, which after an upgrade is not the one that is running.
func Build() string {
	path, _ := os.Executable()
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano())
}
