package bucket

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	azblob "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
)

// azure is Blob Storage, which also serves Data Lake Storage's files. A version is an ETag. It is only read.
type azure struct{}

func (azure) dial(ctx context.Context, name string) (*blob.Bucket, bool, error) {
	name, host, _ := strings.Cut(name, "@")
	account, domain, _ := strings.Cut(strings.ToLower(host), ".")
	options := azureblob.NewDefaultServiceURLOptions()
	// A connection string would quietly read its own account instead, and a token would go to a stranger.
	if options.AccountName != "" && options.AccountName != account {
		return nil, false, fmt.Errorf("the environment's Azure settings are for the account %s, not %s", options.AccountName, account)
	}
	service, err := azureblob.NewServiceURL(&azureblob.ServiceURLOptions{
		AccountName: account, StorageDomain: strings.Replace(domain, "dfs.", "blob.", 1), SASToken: strings.TrimPrefix(options.SASToken, "?"),
	})
	if err != nil {
		return nil, false, err
	}
	client, err := azureblob.NewDefaultClient(service, azureblob.ContainerName(name))
	if err != nil {
		return nil, false, err
	}
	opened, err := azureblob.OpenBucket(ctx, client, nil)
	return opened, false, err
}

// prepareList asks for metadata, by which alone a folder differs from an empty file.
func (azure) prepareList(request as) {
	var options *container.ListBlobsHierarchyOptions
	if request(&options) {
		options.Include.Metadata = true
	}
}

func (azure) describe(object *Object, answer as) {
	var (
		entry    container.BlobItem
		head     azblob.GetPropertiesResponse
		body     azblob.DownloadStreamResponse
		etag     *azcore.ETag
		md5      []byte
		metadata map[string]*string
	)
	switch {
	case answer(&entry):
		etag, md5, metadata = entry.Properties.ETag, entry.Properties.ContentMD5, entry.Metadata
	case answer(&head):
		etag, md5, metadata = head.ETag, head.ContentMD5, head.Metadata
	case answer(&body):
		etag = body.ETag
	}
	if etag != nil {
		bare := strings.Trim(string(*etag), `"`) // A listing leaves the quotes out.
		object.Version, object.Checksum = `"`+bare+`"`, cmp.Or(hex.EncodeToString(md5), bare)
	}
	for key := range metadata {
		object.Folder = object.Folder || strings.EqualFold(key, "hdi_isfolder")
	}
}

func (azure) prepareRead(request as, version string) {
	var options *azblob.DownloadStreamOptions
	if version != "" && request(&options) {
		options.AccessConditions = &azblob.AccessConditions{ModifiedAccessConditions: &azblob.ModifiedAccessConditions{IfMatch: new(azcore.ETag(version))}}
	}
}

func (azure) prepareCondition(as, as, string) error { return errors.ErrUnsupported }

func (azure) answer(err error) (status int, code string) {
	refusal, answered := errors.AsType[*azcore.ResponseError](err)
	switch {
	case !answered:
		return 0, ""
	case refusal.ErrorCode == "ContainerNotFound":
		return refusal.StatusCode, noSuchBucket
	}
	return refusal.StatusCode, refusal.ErrorCode
}
