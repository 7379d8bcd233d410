//go:build stores

package cloud_test

import (
	"encoding/base64"
	"os"
	"testing"

	"github.com/lakeflight/lakeflight/internal/storage/cloud"
	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
)

func TestGCSOnFakeGCSServer(t *testing.T) { checkStore(t, buckets.FakeGCS(t), 1003) }

func TestAzureOnAzurite(t *testing.T) {
	location, signature := buckets.Azurite(t)
	checkStore(t, location, 50)

	t.Setenv("AZURE_STORAGE_KEY", base64.StdEncoding.EncodeToString([]byte("another")))
	_, err := buckets.Open(t, cloud.Config{}, location).Open(t.Context(), "missing")
	wantFailure(t, err, "403")

	t.Setenv("AZURE_STORAGE_CONNECTION_STRING",
		"AccountName=account;BlobEndpoint="+os.Getenv("AZURE_STORAGE_SERVICE_ENDPOINT")+";SharedAccessSignature="+signature)
	checkNames(t, buckets.Open(t, cloud.Config{}, "az://lake/signed"))
}
