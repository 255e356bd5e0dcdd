package runner

import (
	"testing"
	"testing/synctest"
)

func TestSlotsGoByWeightAndToTheTreeThatHoldsFewest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit, granted := 5, ""
		s := &slots{limit: func() int { return limit }}
		ask := func(thread string, wanted slot) {
			go func() {
				if s.acquire(t.Context(), thread, wanted, false) == nil {
					granted += thread
				}
			}()
			synctest.Wait()
		}
		expect := func(want string) {
			t.Helper()
			if synctest.Wait(); granted != want {
				t.Fatalf("granted %q, want %q", granted, want)
			}
		}
		ask("a", slot{"big", 4})
		ask("b", slot{"big", 1})
		ask("c", slot{"big", 1})
		ask("d", slot{"small", 1})
		expect("ab")
		s.release("b")
		expect("abd")
		limit = 6
		s.grant()
		expect("abdc")
	})
}
