package records

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// readOptions parses a short form of the command's flags, such as "key=a key=b row=json".
func readOptions(flags string) ReadOptions {
	opts := ReadOptions{KeySeparator: ":"}
	for flag := range strings.FieldsSeq(flags) {
		switch name, value, _ := strings.Cut(flag, "="); name {
		case "key":
			opts.Keys = append(opts.Keys, value)
		case "separator":
			opts.KeySeparator = value
		case "value":
			opts.Value = value
		case "row":
			opts.Row = RowForm(value)
		case "columns":
			opts.Columns = strings.Split(value, ",")
		case "delimiter":
			opts.Delimiter = value[0]
		case "format":
			opts.Format = Format(value)
		case "no-header":
			opts.NoHeader = true
		}
	}
	return opts
}

func TestTablesAsTheyAre(t *testing.T) {
	const header, rows = "shop,id,note\n", "a,007,\"x, \"\"y\"\"\"\nb,2,\n"
	const objects = `a:007={"shop":"a","id":"007","note":"x, \"y\""} b:2={"shop":"b","id":"2","note":""}`
	for _, c := range []struct{ file, flags, want string }{
		{header + rows, "key=shop key=id row=json", objects},
		{"Title\n\n shop; id; note;\r\na; 007; \"x, \"\"y\"\"\";\r\n;;;\r\nb; 2; ;", "key=shop key=ID row=json", objects},
		{rows, "columns=shop,id,note key=shop key=id row=json", objects},
		{header + rows, "key=id row=csv", `007=a,007,"x, ""y""" 2=b,2,`},
		{header + rows, "key=id key=shop separator= value=note", `007a=x, "y" 2b=`},
		{rows, "no-header row=json", `a=["a","007","x, \"y\""] b=["b","2",""]`},
		{rows, "no-header key=2 value=1", "007=a 2=b"},
		{"a;1,5;x\nb;2;y\n", "no-header row=csv", `a=a,"1,5",x b=b,2,y`},
		{"a;1,5\nb;2,5\n", "no-header row=csv delimiter=;", `a=a,"1,5" b=b,"2,5"`},
		{"a;1,5;x\n", "columns=key,value,c", "a=1,5"},
		{"a\t1,5\n", "no-header row=csv format=tsv", `a=a,"1,5"`},
		{"a;b,c\n", "no-header", "a;b=c"},
		{"a, 1, \"x, y\"\nb, 2,\n", "no-header key=2 row=csv", `1=a,1,"x, y" 2=b,2,`},
		{"a, 1\nb,2\n", "no-header row=csv", "a=a, 1 b=b,2"},
		{"a\nb\n", "no-header row=csv", "a=a b=b"},
		{"day,at\nmon,12:30\n", "key=day key=at row=csv", "mon:12:30=mon,12:30"},
		{` {"id": 7, "shop":"a", "n":[1.10,null]}` + "\r\n", "key=shop key=id row=json", `a:7={"id": 7, "shop":"a", "n":[1.10,null]}`},
		{`{"id":7,"shop":"a"}`, "key=shop key=id value=id", "a:7=7"},
	} {
		recs, err := decode([]byte(c.file), readOptions(c.flags))
		var got []string
		for _, rec := range recs {
			got = append(got, fmt.Sprintf("%s=%s", rec.Key, rec.Value))
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%q with %s: got %s, %v", c.file, c.flags, got, err)
		}
	}
}

func TestTablesThatWouldBeMisread(t *testing.T) {
	for _, c := range []struct{ file, flags, want string }{
		{"a,b\nx:y,z\n", "key=a key=b row=csv", "line 2: \"x:y\" in --key a holds the separator"},
		{"a,b\nx:,z\n", "key=a key=b separator=:: row=csv", "holds the separator"},
		{"a,b\n1,2\n,3\n", "key=a row=csv", "line 3: the key is blank"},
		{"a,b,c\n1,2,3\nTotal,,3\n", "key=a key=b row=csv", "line 3: the key is blank"},
		{"a,b,c\n1,2\n", "key=a row=json", "line 2: want 3 cells"},
		{"a,b,b\n", "key=a row=json", `line 1: two columns are named "b"`},
		{"a,b\n1,\xe9\n", "key=a row=csv", "line 2: the text is not UTF-8"},
		{"a,\xe9\n1,2\n", "key=a row=json", "not UTF-8"},
		{"a,b\n1,2\n", "key=a,b row=csv", "repeat --key"},
		{"a,b\n1,2\n", "key=a value=b row=csv", "cannot go with --value"},
		{"a;1,5\nb;2,5\n", "no-header row=csv", "--delimiter"},
		{"Title\na;1\n", "no-header row=csv", "line 2: want 1 cells, found 2"},
		{"a,1\n", "no-header key=3 row=csv", "line 1: want 3 cells"},
		{"a,1\n", "no-header key=id", "goes by its number"},
		{"a,1\n", "columns=x,y key=id row=csv", `--columns must have the column "id"`},
		{"x,y\na,1\n", "columns=x,y key=x row=csv", "line 1: the header appears"},
		{`{"a":1}`, "key=a key=b row=json", `line 1: no field "b"`},
		{`{"a":1}`, "key=a row=csv", "--row json"},
		{binaryMagic, "row=json", "no columns"},
	} {
		if _, err := decode([]byte(c.file), readOptions(c.flags)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q with %s: got %v, want %q", c.file, c.flags, err, c.want)
		}
	}
}

// FuzzWholeRows holds that the two forms of a row have the same cells.
func FuzzWholeRows(f *testing.F) {
	f.Add([]byte("a;\"b,\"\"\n\";\n1;2;3"))
	f.Fuzz(func(t *testing.T, file []byte) {
		asJSON, err := decode(file, readOptions("format=csv no-header row=json"))
		if err != nil || bytes.ContainsRune(file, '\r') { // encoding/csv drops some carriage returns.
			return
		}
		asCSV, err := decode(file, readOptions("format=csv no-header row=csv"))
		if err != nil || len(asCSV) != len(asJSON) {
			t.Fatalf("%d rows as JSON and %d as CSV: %v", len(asJSON), len(asCSV), err)
		}
		for i := range asJSON {
			var want []string
			jsonErr := json.Unmarshal(asJSON[i].Value, &want)
			got, csvErr := csv.NewReader(bytes.NewReader(asCSV[i].Value)).Read()
			if jsonErr != nil || csvErr != nil || !slices.Equal(got, want) {
				t.Fatalf("%q (%v) differs from %q (%v)", got, csvErr, want, jsonErr)
			}
		}
	})
}
