package proof_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/proof"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/testkit"
)

// BenchmarkOverhead proves a fix with two sites, in a Go package that ten tested packages import. It reports what
// Drover and its git add to the processor time of the commands that the proof runs.
func BenchmarkOverhead(b *testing.B) {
	for _, size := range []int{25, 1500, 15000} {
		b.Run(fmt.Sprint(size, " files"), func(b *testing.B) {
			base := goModule.with(nil)
			for i := range 10 {
				base[fmt.Sprintf("use%d/use_test.go", i)] = replace(goTests, "package calc\n", "package use\n\nimport . \"example.com/calc\"\n")
			}
			for i := len(base); i < size; i++ {
				base[fmt.Sprintf("other%d/f%d.go", i/50, i)] = replace(goCode, "Clamp", fmt.Sprint("Clamp", i), "Double", fmt.Sprint("Double", i))
			}
			o := proof.Options{Dir: testkit.Repo(b, base), Machine: proof.Machine{Home: home.Home(testkit.Dir(b))}}
			testkit.Git(b, o.Dir, "repack", "-adq")
			testkit.WriteFiles(b, o.Dir, files{
				"calc.go":      replace(goCode, "return 9", "return 10", "n * 2", "n + n"),
				"calc_test.go": goTests + goTest("TestClamp", `if Clamp(50) != 10 { t.Error("wrong") }`),
			})
			if _, err := proof.Prove(b.Context(), o); err != nil { // fills the build cache, as earlier work would have
				b.Fatal(err)
			}
			var commands time.Duration
			before := processorTime()
			for b.Loop() {
				p, err := proof.Prove(b.Context(), o)
				if err != nil || p.Verdict != api.Sufficient {
					b.Fatal(p.Missing, err)
				}
				var record evidence.Record
				content, _ := os.ReadFile(filepath.Join(p.Bundle, "evidence.json"))
				json.Unmarshal(content, &record)
				for _, run := range record.Runs {
					commands += run.Command.CPU
				}
			}
			own := processorTime() - before - commands
			b.ReportMetric(commands.Seconds()/float64(b.N), "commands-s")
			b.ReportMetric(own.Seconds()/float64(b.N), "own-s")
			b.ReportMetric(100*own.Seconds()/commands.Seconds(), "added-%")
		})
	}
}

func processorTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
