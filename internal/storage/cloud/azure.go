package cloud

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// azureService uses the Blob API, which also serves accounts with a hierarchical namespace.
type azureService struct {
	bucket *bucket
	client *container.Client
}

var azureClouds = []string{"core.windows.net", "core.chinacloudapi.cn", "core.usgovcloudapi.net", "fabric.microsoft.com"}

// newAzure is given CONTAINER@ACCOUNT.dfs.SUFFIX. It uses no key or signature that is meant for another account.
func newAzure(b *bucket, location string) (*azureService, error) {
	name, host, _ := strings.Cut(location, "@")
	account, suffix, _ := strings.Cut(host, ".dfs.")
	settings := storage.AzureSettings()
	trusted := slices.Contains(azureClouds, suffix) || settings["endpointsuffix"] == suffix
	if owner := settings["accountname"]; owner != "" && owner != account {
		settings = nil
	}
	if !trusted && settings["blobendpoint"] == "" {
		return nil, fmt.Errorf("%s is no Azure cloud, so credentials are not sent there; set AZURE_STORAGE_ENDPOINT_SUFFIX to it if it is yours", suffix)
	}
	endpoint, err := parseEndpoint("the endpoint of the Azure account", cmp.Or(settings["blobendpoint"], "https://"+account+".blob."+suffix))
	if err != nil {
		return nil, err
	}
	client, err := newContainerClient(b, endpoint+"/"+name, account, settings)
	return &azureService{b, client}, err
}

// newContainerClient signs in with the first there is of a key, a shared access signature and an identity.
func newContainerClient(b *bucket, address, account string, settings map[string]string) (*container.Client, error) {
	// Only an endpoint that the environment names can be without TLS.
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport: b.http, Retry: policy.RetryOptions{MaxRetries: -1}, InsecureAllowCredentialWithHTTP: true,
	}}
	if key := settings["accountkey"]; key != "" {
		credential, err := container.NewSharedKeyCredential(account, key)
		if err != nil {
			return nil, errors.New("the Azure account key is not base64")
		}
		return container.NewClientWithSharedKeyCredential(address, credential, options)
	}
	if signature := settings["sharedaccesssignature"]; signature != "" {
		query, err := url.ParseQuery(strings.TrimPrefix(signature, "?"))
		if err != nil {
			return nil, errors.New("the Azure shared access signature is not a query string")
		}
		return container.NewClientWithNoCredential(address+"?"+query.Encode(), options)
	}
	chain, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, errNoAzureCredentials
	}
	return container.NewClient(address, azureIdentity{chain, b.transport.timeout}, options)
}

var errNoAzureCredentials = safeError{fault.New(fault.Unavailable,
	"no Azure credentials could be had from the environment, a workload or managed identity, or the Azure CLI")}

// azureIdentity limits the wait for a token, and tells a failure to get one from a failure of the store.
type azureIdentity struct {
	chain   azcore.TokenCredential
	timeout time.Duration
}

func (i azureIdentity) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	ctx, cancel := context.WithTimeout(ctx, i.timeout)
	defer cancel()
	token, err := i.chain.GetToken(ctx, options)
	if err != nil {
		err = errNoAzureCredentials
	}
	return token, err
}

func (*azureService) refusal(err error) *refusal {
	if failed, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return &refusal{status: failed.StatusCode, code: failed.ErrorCode, header: failed.RawResponse.Header}
	}
	return nil
}

func (*azureService) tag(header http.Header) string { return unquote(header.Get("ETag")) }

func (a *azureService) get(ctx context.Context, key string, wanted span) (response *http.Response, err error) {
	options := &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: wanted.offset, Count: wanted.n}}
	_, err = a.client.NewBlobClient(key).DownloadStream(policy.WithCaptureResponse(ctx, &response), options)
	return response, err
}

func (a *azureService) list(ctx context.Context, prefix, after, token string) (page, error) {
	out, err := a.client.NewListBlobsHierarchyPager("/", &container.ListBlobsHierarchyOptions{
		Prefix: optional(prefix), StartFrom: optional(after), Marker: optional(token), Include: container.ListBlobsInclude{Metadata: true},
	}).NextPage(ctx)
	if err != nil || out.Segment == nil { // the SDK takes any other XML, or none, for an empty listing
		return page{}, cmp.Or(err, errMalformed)
	}
	p := page{next: value(out.NextMarker)}
	for _, item := range out.Segment.BlobItems {
		o := value(item.Properties)
		p.entries = append(p.entries, storage.Entry{
			Name: value(item.Name), Size: value(o.ContentLength), Modified: value(o.LastModified), Tag: unquote(string(value(o.ETag))),
			Dir: strings.EqualFold(value(item.Metadata["hdi_isfolder"]), "true") || value(o.ResourceType) == "directory",
		})
	}
	for _, folder := range out.Segment.BlobPrefixes {
		p.entries = append(p.entries, storage.Entry{Name: value(folder.Name), Dir: true})
	}
	return p, nil
}

func (a *azureService) remove(ctx context.Context, key string) error {
	_, err := a.client.NewBlobClient(key).Delete(ctx, nil)
	return err
}

func (a *azureService) put(ctx context.Context, key string, data []byte) error {
	_, err := a.client.NewBlockBlobClient(key).Upload(ctx, streaming.NopCloser(bytes.NewReader(data)), nil)
	return err
}

// putParts leaves the blocks of a failed upload to Azure, which drops them after a week. It does without the
// SDK's UploadStream, which unmaps its buffers while HTTP may still read them.
func (a *azureService) putParts(ctx context.Context, key string, body io.Reader) error {
	var blocks []string
	client, upload := a.client.NewBlockBlobClient(key), rand.Text() // which keeps the blocks apart from another writer's
	err := a.bucket.sendParts(ctx, key, body, func(part io.ReadSeeker) error {
		block := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%.24s%06d", upload, len(blocks)))
		_, err := client.StageBlock(ctx, block, streaming.NopCloser(part), nil)
		if err == nil {
			blocks = append(blocks, block)
		}
		return err
	})
	if err != nil {
		return err
	}
	return a.bucket.retry(ctx, key, func() error {
		_, err := client.CommitBlockList(ctx, blocks, nil)
		return err
	})
}
