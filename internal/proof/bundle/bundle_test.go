package bundle

import (
	"bytes"
	"crypto/ed25519"
	"maps"
	"path/filepath"
	"testing"

	"github.com/drover-dev/drover/api"
)

func sealed() Files {
	files := Files{Evidence: []byte("{}"), "artifacts/a.txt": []byte("a")}
	files.Seal(api.Proof{Verdict: api.Incomplete}, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	return files
}

func TestWriteReplacesOnlyABundle(t *testing.T) {
	for _, name := range []string{"proof", "proof.zip"} {
		out, files := filepath.Join(t.TempDir(), name), sealed()
		files.Write(out)
		files["notes.txt"] = []byte("mine")
		if err := files.Write(out); err != nil {
			t.Fatal(err)
		}
		if err := sealed().Write(out); err == nil {
			t.Errorf("%s was replaced, though it held someone's notes", name)
		}
		if got, _, err := Load(t.Context(), out); err != nil || !maps.EqualFunc(got, files, bytes.Equal) {
			t.Errorf("%s reads back as %q, %v", name, got, err)
		}
	}
}

func FuzzOpen(f *testing.F) {
	var archive bytes.Buffer
	sealed().Pack(&archive)
	f.Add(archive.Bytes())
	f.Add(sealed()[Manifest])
	f.Fuzz(func(t *testing.T, content []byte) {
		unpacked, _ := Unpack(content)
		for _, files := range []Files{unpacked, {Manifest: content}} {
			if _, err := files.Open(); err == nil && !bytes.Equal(files[Manifest], sealed()[Manifest]) {
				t.Errorf("an altered manifest passes: %s", files[Manifest])
			}
		}
	})
}
