package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
)

// amazon is S3, or a store that speaks its protocol at AWS_ENDPOINT_URL. A version is an ETag.
type amazon struct{}

const largestPut = 5 << 30

// largestCopy is the most that one request copies. S3 refuses more than 5 GB.
var largestCopy int64 = 4 << 30

func (amazon) dial(ctx context.Context, name string) (*blob.Bucket, bool, error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, false, err
	}
	_, err = settings.Credentials.Retrieve(ctx)
	anonymous := err != nil
	if anonymous {
		settings.Credentials = aws.AnonymousCredentials{}
	}
	settings.Region = cmp.Or(settings.Region, "us-east-1")
	pathStyle := func(o *s3.Options) { o.UsePathStyle = o.BaseEndpoint != nil }
	// Asked in the wrong region, S3 refuses and names the right one.
	_, err = s3.NewFromConfig(settings, pathStyle).HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &name})
	if refusal, ok := errors.AsType[*awshttp.ResponseError](err); ok && refusal.HTTPStatusCode() != 0 {
		settings.Region = cmp.Or(refusal.Response.Header.Get("X-Amz-Bucket-Region"), settings.Region)
	} else if err != nil {
		return nil, false, err
	}
	client, err := s3blob.OpenBucket(ctx, s3.NewFromConfig(settings, pathStyle), name,
		&s3blob.Options{RequestChecksumCalculation: settings.RequestChecksumCalculation})
	return client, anonymous, err
}

func (amazon) prepareList(as) {}

func (amazon) describe(object *Object, answer as) {
	var (
		entry types.Object
		head  s3.HeadObjectOutput
		body  s3.GetObjectOutput
	)
	if answer(&entry) || answer(&head) || answer(&body) {
		object.Checksum = strings.Trim(aws.ToString(cmp.Or(entry.ETag, head.ETag, body.ETag)), `"`)
		object.Version = `"` + object.Checksum + `"`
	}
}

func (amazon) prepareRead(request as, version string) {
	var (
		input   *s3.GetObjectInput
		options *[]func(*s3.Options)
	)
	if !request(&input) || !request(&options) {
		return
	}
	if version != "" {
		input.IfMatch = &version
	}
	if input.Range != nil {
		// Some stores send the whole object's checksum with a part of it.
		*options = append(*options, func(o *s3.Options) { o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired })
	}
}

func (amazon) prepareCondition(client, request as, version string) error {
	var (
		service  *s3.Client
		uploader *transfermanager.Client
		input    *transfermanager.UploadObjectInput
	)
	if !client(&service) || !request(&uploader) || !request(&input) {
		return errors.ErrUnsupported
	}
	// Some stores honour a condition on a single request, but not on an upload in parts.
	*uploader = *transfermanager.New(service, func(o *transfermanager.Options) {
		o.MultipartUploadThreshold, o.RequestChecksumCalculation = largestPut, service.Options().RequestChecksumCalculation
	})
	if version != "" {
		input.IfMatch = &version
	}
	return nil
}

func copyInParts(ctx context.Context, service *s3.Client, bucket, from, to string, size int64) (err error) {
	upload, err := service.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &bucket, Key: &to})
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
			defer cancel()
			// Parts that stay behind belong to no object.
			_, _ = service.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &bucket, Key: &to, UploadId: upload.UploadId})
		}
	}()
	var whole types.CompletedMultipartUpload
	for start := int64(0); start < size; start += largestCopy {
		number := int32(len(whole.Parts) + 1)
		part, err := service.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
			Bucket: &bucket, Key: &to, UploadId: upload.UploadId, PartNumber: &number, CopySource: new(url.QueryEscape(bucket + "/" + from)),
			CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", start, min(start+largestCopy, size)-1)),
		})
		if err != nil {
			return err
		} else if part.CopyPartResult == nil {
			return errors.New("the store cannot copy an object in parts")
		}
		whole.Parts = append(whole.Parts, types.CompletedPart{PartNumber: &number, ETag: part.CopyPartResult.ETag})
	}
	_, err = service.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{Bucket: &bucket, Key: &to, UploadId: upload.UploadId, MultipartUpload: &whole})
	return err
}

func (amazon) answer(err error) (status int, code string) {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		status = response.HTTPStatusCode()
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
	}
	return status, code
}
