//go:build !nocloud

package main

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// startSeaweedFS starts an S3 server on loopback with a bucket, and points the AWS
// settings at nothing else. It returns the query that makes an s3:// URL reach it.
func startSeaweedFS(t *testing.T, bucket string) (query string) {
	weed, err := exec.LookPath("weed")
	if err != nil {
		t.Skip("SeaweedFS is not installed: put weed, from conda-forge's seaweedfs, on the PATH")
	}
	dir, keyID, secret := t.TempDir(), rand.Text(), rand.Text()
	config := filepath.Join(dir, "s3.json")
	must(t, os.WriteFile(config, fmt.Appendf(nil,
		`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin","Read","Write","List"]}]}`, keyID, secret), 0o600))

	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.raftHashicorp", "-master.electionTimeout=1s", "-master.volumeSizeLimitMB=256", "-volume.max=16", "-volume.minFreeSpace=0",
		"-s3", "-s3.config=" + config, "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0",
		"-filer.localSocket=" + filepath.Join(dir, "f"), "-s3.localSocket=" + filepath.Join(dir, "s"),
	}
	var endpoint string
	var reserved []net.Listener
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		reserved = append(reserved, l)
		args = append(args, fmt.Sprintf("-%s=%d", flag, l.Addr().(*net.TCPAddr).Port))
		endpoint = "http://" + l.Addr().String() // the last is the one for S3
	}
	for _, l := range reserved {
		must(t, l.Close())
	}

	log, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	server := exec.CommandContext(t.Context(), weed, args...)
	server.Dir, server.Env = dir, []string{"HOME=" + dir, "TMPDIR=" + dir}
	server.Stdout, server.Stderr = log, log
	must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Wait() // the end of the test's context has killed it
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the server's log ends:\n%s", text[max(0, len(text)-3000):])
		}
		must(t, log.Close())
	})

	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": keyID, "AWS_SECRET_ACCESS_KEY": secret, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}

	client := s3.New(s3.Options{
		BaseEndpoint: &endpoint, Region: "us-east-1", UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(keyID, secret, ""),
	})
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		_, _ = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &bucket}) // the write shows whether it is there
		_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: new("ready"), Body: strings.NewReader("yes")})
		if err == nil {
			return "?region=us-east-1&use_path_style=true&endpoint=" + endpoint
		}
		if time.Now().After(deadline) {
			t.Fatal("the server did not start:", err)
		}
	}
}

func TestBackupsInS3(t *testing.T) {
	query := startSeaweedFS(t, "backups")
	url := "s3://backups/orders" + query
	stray, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	must(t, err)
	defer func(original *os.File) {
		os.Stderr = original
		must(t, stray.Close())
		if text, _ := os.ReadFile(stray.Name()); len(text) > 0 {
			t.Errorf("a library wrote to standard error: %.300s", text)
		}
	}(os.Stderr)
	os.Stderr = stray

	severalParts := make([]byte, 20<<20)
	_, _ = rand.Read(severalParts)
	exerciseDestination(t, url, severalParts)
	wantOutput(t, "No backups\n", "backups", "list", "s3://backups/order"+query)

	wrong := rand.Text()
	t.Setenv("AWS_SECRET_ACCESS_KEY", wrong)
	got := sluice(t, "", "backup", "store", url)
	got.wantError(t, exitFailed, "403")
	if strings.Contains(got.stderr, wrong) || strings.Contains(got.stderr, os.Getenv("AWS_ACCESS_KEY_ID")) {
		t.Errorf("the error holds a credential: %s", got.stderr)
	}
}
