"""S3: the bucket listing's regions and paging, denials that come back key by key, and ABAC."""

from typing import Any

from moto.core.responses import ActionResult

from .access import is_denied
from .cloud import Call, Refusal, rule
from .paging import paginate


@rule("s3:ListBuckets")
def list_buckets(call: Call) -> Any:
    """Only a request with a parameter is paged, and only its reply names each bucket's region."""
    params = call.params
    if not params.keys() & {"prefix", "bucket-region", "max-buckets", "continuation-token"}:
        return call.proceed()
    buckets = [
        (bucket.name, {"Name": bucket.name, "CreationDate": bucket.creation_date, "BucketRegion": bucket.region_name})
        for bucket in call.backend.list_buckets(params.get("prefix"), params.get("bucket-region"), None)
    ]
    limit = int(params.get("max-buckets", 10_000))
    page, token = paginate(call, buckets, limit, params.get("continuation-token"), empty_first=False)
    return ActionResult({"Buckets": page, "ContinuationToken": token})


@rule("s3:DeleteObjects")
def delete_objects(call: Call) -> Any:
    if not is_denied(call):
        return call.proceed()
    denial = {"Code": "AccessDenied", "Message": "Access Denied"}
    return ActionResult({"Errors": [{**target, **denial} for target in call.params["Objects"]]})


@rule("s3:PutBucketTagging", "s3:DeleteBucketTagging")
def replace_tags(call: Call) -> Any:
    """A bucket with attribute-based access control refuses both. The code is a guess."""
    if getattr(call.backend.buckets.get(call.params["Bucket"]), "abac", False):
        raise Refusal("InvalidRequest", "This bucket has ABAC enabled. Use TagResource and UntagResource.")
    return call.proceed()
