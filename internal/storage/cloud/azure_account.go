package cloud

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// azureAccount is where a storage account is, and one of a key, a signature and an identity for it.
type azureAccount struct {
	name, endpoint string
	key            []byte
	signature      url.Values
	identity       azcore.TokenCredential

	mu    sync.Mutex
	token azcore.AccessToken
}

// findAzureAccount uses no key or signature that the environment gives for another account.
func findAzureAccount(name, suffix string) (a *azureAccount, err error) {
	settings := storage.AzureSettings()
	if owner := settings["accountname"]; owner != "" && owner != name {
		settings = nil
	}
	setting := "the endpoint of the Azure account"
	endpoint, err := parseEndpoint(setting, cmp.Or(settings["blobendpoint"], "https://"+name+".blob."+suffix))
	if err != nil {
		return nil, err
	}
	a = &azureAccount{name: name, endpoint: endpoint.String()}
	switch key, signature := settings["accountkey"], settings["sharedaccesssignature"]; {
	case key != "":
		if a.key, err = base64.StdEncoding.DecodeString(key); err != nil {
			return nil, errors.New("the Azure account key is not base64")
		}
	case signature != "":
		if a.signature, err = url.ParseQuery(strings.TrimPrefix(signature, "?")); err != nil {
			return nil, errors.New("the Azure shared access signature is not a query string")
		}
	default:
		if a.identity, err = azidentity.NewDefaultAzureCredential(nil); err != nil {
			return nil, errNoAzureCredentials
		}
	}
	if settings["blobendpoint"] == "" && !slices.Contains(azureClouds, suffix) && storage.AzureSettings()["endpointsuffix"] != suffix {
		return nil, fmt.Errorf("%s is no Azure cloud, so credentials are not sent there; set AZURE_STORAGE_ENDPOINT_SUFFIX to it if it is yours", suffix)
	}
	return a, nil
}

var azureClouds = []string{"core.windows.net", "core.chinacloudapi.cn", "core.usgovcloudapi.net", "fabric.microsoft.com"}

// The library's own errors can quote what a credential source printed.
var errNoAzureCredentials = fault.New(fault.Unavailable,
	"no Azure credentials could be had from the environment, a workload or managed identity, or the Azure CLI")

func (a *azureAccount) authorize(request *http.Request) error {
	switch {
	case a.key != nil:
		mac := hmac.New(sha256.New, a.key)
		mac.Write([]byte(a.stringToSign(request)))
		request.Header.Set("Authorization", "SharedKey "+a.name+":"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	case a.identity != nil:
		a.mu.Lock()
		defer a.mu.Unlock()
		if time.Until(a.token.ExpiresOn) < 2*time.Minute {
			token, err := a.identity.GetToken(request.Context(), policy.TokenRequestOptions{Scopes: []string{"https://storage.azure.com/.default"}})
			if err != nil {
				return errNoAzureCredentials
			}
			a.token = token
		}
		request.Header.Set("Authorization", "Bearer "+a.token.Token)
	}
	return nil
}

// stringToSign has a line for each standard header, of which our requests have only the length and the range.
func (a *azureAccount) stringToSign(request *http.Request) string {
	var length string
	if request.ContentLength > 0 {
		length = strconv.FormatInt(request.ContentLength, 10)
	}
	lines := []string{request.Method, "", "", length, "", "", "", "", "", "", "", request.Header.Get("Range")}
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		if strings.HasPrefix(name, "X-Ms-") {
			lines = append(lines, strings.ToLower(name)+":"+request.Header.Get(name))
		}
	}
	lines = append(lines, "/"+a.name+request.URL.EscapedPath())
	query := request.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		lines = append(lines, strings.ToLower(name)+":"+query.Get(name))
	}
	return strings.Join(lines, "\n")
}
