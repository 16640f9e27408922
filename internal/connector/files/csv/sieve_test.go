package csv

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-data/millrace/internal/connector/files/scalar"
	"github.com/millrace-data/millrace/internal/connector/files/text"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// The sieve passes clean blocks, and a damaged one only if plainRecord takes the same records.
func TestSievePassesOnlyPlainRecords(t *testing.T) {
	var spelling scalar.Spelling
	forms := []scalar.Form{
		spelling.Form(types.Int), spelling.Form(types.TinyInt), spelling.Form(types.Decimal(4, 2)), spelling.Form(types.String),
		spelling.ClassForm(scalar.Double), spelling.Form(types.Float), spelling.Form(types.Timestamp), spelling.Form(types.Date),
		spelling.Form(types.Boolean), {},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, newline := range []string{"\n", "\r\n"} {
		var clean bytes.Buffer
		for clean.Len() < 3*blockBytes {
			fmt.Fprintf(&clean, `%d,-99,"99.%d",%s,0.1234567890123,1.5,2024-02-29T23:59:59.123456Z,2023-0%d-28,true,%s`,
				1999999999-random.IntN(2e9), random.IntN(100), []string{"é", `"a,""b"`, ""}[random.IntN(3)], 1+random.IntN(9), newline)
		}
		r := NewReader(text.Over(nil), Dialect{Separator: ",", Quote: '"', Comment: '#'})
		r.Newline = newline
		s, heldBack := r.sieveFor(forms), 0
		if s.pass(clean.Bytes()) < blockBytes {
			t.Fatal("a clean block was held back")
		}
		for range 4000 {
			// Half of the damage falls where one lane ends and the next begins.
			const alphabet = "0123456789,\"\r\n -.:#x"
			at := []int{random.IntN(blockBytes), (1+random.IntN(lanes))*laneBytes + random.IntN(5) - 2}[random.IntN(2)]
			damage := []string{string(alphabet[random.IntN(len(alphabet))]), "", strings.Repeat(",", 9) + newline}[random.IntN(7)/5+random.IntN(8)/7]
			damaged := slices.Concat(clean.Bytes()[:at], []byte(damage), clean.Bytes()[at+random.IntN(2):])
			passed := s.pass(damaged)
			if passed == 0 {
				heldBack++
			}
			for start := 0; start < passed; {
				end := r.plainRecord(damaged, start, forms)
				if end < 0 || !r.holdsData(damaged[start:end]) {
					t.Fatalf("passed %q", damaged[start:start+100])
				}
				start = end + len(newline)
			}
		}
		if heldBack < 2000 {
			t.Errorf("only %d damaged blocks were held back", heldBack)
		}
	}
}
