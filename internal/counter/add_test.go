package counter

import (
	"testing"

	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/internal/keys"
)

func FuzzParse(f *testing.F) {
	at := expiry.Horizon{Now: 5, Marks: expiry.Marks{{Seq: 1, Time: 9}, {Seq: 2, Time: 3}}}
	f.Add([]byte(Add{Delta: -1 << 63, Folded: 7, At: at}.Append(nil)[1:]))
	f.Fuzz(func(t *testing.T, body []byte) {
		p := keys.Payload(append([]byte{byte(keys.Add)}, body...))
		a := Parse(p)
		again := a.Append(nil)
		if b := Parse(again); Valid(p) && (!Valid(again) || b.Delta != a.Delta || b.Folded != a.Folded || b.At.Now != a.At.Now) {
			t.Errorf("%+v reads back as %+v", a, b)
		}
	})
}
