//! Classes the SDK's errors, by their code.

use std::error::Error;

use aws_sdk_sts::error::{ProvideErrorMetadata, SdkError};
use decom_core::{Fault, FaultClass};

use crate::answers::NotFromAws;

const THROTTLED: &[&str] = &[
    "Throttling",
    "ThrottlingException",
    "ThrottledException",
    "RequestThrottled",
    "RequestThrottledException",
    "TooManyRequestsException",
    "RequestLimitExceeded",
    "LimitExceededException",
    "SlowDown",
    "PriorRequestNotComplete",
    "EC2ThrottledException",
];
const TRANSIENT: &[&str] = &[
    "InternalError",
    "InternalFailure",
    "ServiceUnavailable",
    "RequestTimeout",
    "RequestTimeoutException",
    "ConcurrentModification",
    "ConcurrentModificationException",
    "OperationAborted",
    "EntityTemporarilyUnmodifiable",
];
const CREDENTIALS: &[&str] = &[
    "ExpiredToken",
    "ExpiredTokenException",
    "RequestExpired",
    "InvalidClientTokenId",
    "UnrecognizedClientException",
    "InvalidAccessKeyId",
    "InvalidToken",
    "TokenRefreshRequired",
    "SignatureDoesNotMatch",
    "InvalidSignatureException",
];
const DENIED: &[&str] = &[
    "UnauthorizedOperation",
    "AccessDenied",
    "AccessDeniedException",
    "AuthorizationError",
    "AllAccessDisabled",
    "OptInRequired",
];
const IN_USE: &[&str] = &[
    "DependencyViolation",
    "DeleteConflict",
    "IncorrectState",
    "IncorrectInstanceState",
    "IncorrectFileSystemLifeCycleState",
    "IncorrectMountTargetState",
    "InvalidStateTransition",
    "HostedZoneNotEmpty",
    "BucketNotEmpty",
    "ScalingActivityInProgress",
    "ExistingVpcEndpointConnections",
];
const GONE: &[&str] = &[
    "InvalidPlacementGroup.Unknown",
    "InvalidAMIID.Unavailable",
    "Gateway.NotAttached",
    "QueueDoesNotExist",
    "AWS.SimpleQueueService.NonExistentQueue",
];
/// What else a deletion's "not found" may name and still mean "gone": another word for the resource, or what held it.
const ALSO_GONE_WITH: &[(&str, &[&str])] = &[
    ("ec2:ReleaseAddress", &["allocation"]),
    ("ec2:DeregisterImage", &["ami"]),
    ("ec2:DeleteRoute", &["routetable"]),
    ("ec2:DeleteTransitGatewayVpcAttachment", &["transitgatewayattachment"]),
    ("elasticfilesystem:DeleteMountTarget", &["filesystem"]),
    ("elasticfilesystem:DeleteAccessPoint", &["filesystem"]),
    ("s3:DeleteObject", &["bucket", "key"]),
    ("s3:DeleteObjectVersion", &["bucket", "key"]),
];
/// Refusals that have the code of a passing one, by a word of their message. Only a person can clear them.
const LASTING: &[(&str, &str)] =
    &[("elasticfilesystem:DeleteFileSystem", "replicat"), ("route53:DeleteHostedZone", "dnssec")];

/// `action` is the IAM action.
pub(crate) fn fault<E: ProvideErrorMetadata + Error + 'static>(action: &str, error: &SdkError<E>) -> Fault {
    let status = error.raw_response().map(|response| response.status().as_u16());
    let (class, message) = match (error, error.code()) {
        (SdkError::ServiceError(_), Some(code)) => {
            let message = error.message().unwrap_or_default();
            (class_of(action, code, message, status.unwrap_or(400)), format!("{code}: {}", without_secrets(message)))
        }
        _ if sources(error).any(|it| it.is::<NotFromAws>()) => (FaultClass::Transient, NotFromAws.to_string()),
        // Not AWS's own answer: a proxy's, or one that was cut short.
        (SdkError::ServiceError(_), None) => {
            let class = match status {
                Some(401 | 403) => FaultClass::Denied,
                Some(429) => FaultClass::Throttled,
                Some(300..=499) => FaultClass::Other,
                _ => FaultClass::Transient,
            };
            (class, format!("an answer that cannot be read, with HTTP status {}", status.unwrap_or(0)))
        }
        (SdkError::ConstructionFailure(_), _) => (FaultClass::Other, causes(error)),
        _ => (FaultClass::Transient, causes(error)),
    };
    Fault::new(class, action, message)
}

/// The failure of one item, reported inside a call that succeeded.
pub(crate) fn item_fault(action: &str, code: &str, message: &str) -> Fault {
    Fault::new(class_of(action, code, message, 400), action, format!("{code}: {}", without_secrets(message)))
}

/// The SDK's errors display as "service error" and keep the news in their sources.
pub(crate) fn causes(error: &(dyn Error + 'static)) -> String {
    let mut texts: Vec<String> = sources(error).map(ToString::to_string).collect();
    texts.dedup();
    without_secrets(&texts.join(": "))
}

fn sources<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// A signature error echoes the request, session token included, from its second line on.
fn without_secrets(message: &str) -> String {
    let line = message.lines().next().unwrap_or_default();
    let line = ["Encoded authorization failure", "The Canonical String"]
        .iter()
        .fold(line, |line, tail| line.split(tail).next().unwrap_or(line));
    line.trim().chars().take(500).collect()
}

fn class_of(action: &str, code: &str, message: &str, status: u16) -> FaultClass {
    let (lower, message) = (code.to_lowercase(), message.to_lowercase());
    let says = |text: &str| message.contains(text);
    match code {
        _ if THROTTLED.contains(&code) => FaultClass::Throttled,
        _ if TRANSIENT.contains(&code) || status >= 500 => FaultClass::Transient,
        _ if CREDENTIALS.contains(&code) => FaultClass::Credentials,
        "AuthFailure" if says("credentials") => FaultClass::Credentials,
        // An address that a service still holds answers as if it were another account's.
        "AuthFailure" if action == "ec2:ReleaseAddress" => FaultClass::InUse,
        _ if DENIED.contains(&code) => FaultClass::Denied,
        _ if is_protection(action, &message) => FaultClass::Protected,
        _ if LASTING.iter().any(|&(its, word)| its == action && says(word)) => FaultClass::Other,
        "InvalidParameterValue" | "OperationNotPermitted" if action == "ec2:DeleteNetworkInterface" => {
            FaultClass::InUse
        }
        "ValidationException" if action == "events:DeleteRule" => FaultClass::InUse,
        // A group whose launch configuration or template is missing is still there.
        "ValidationError"
            if action.ends_with("AutoScalingGroup") && (says("launch configuration") || says("launch template")) =>
        {
            FaultClass::Other
        }
        "ValidationError" if action.starts_with("autoscaling:") && (says("not found") || says("not part of")) => {
            FaultClass::Gone
        }
        "ValidationError" if action.starts_with("autoscaling:") && says("pending delete") => FaultClass::InUse,
        "ValidationError" if action.starts_with("cloudformation:") => match action {
            "cloudformation:ListImports" if says("not imported") || says("does not exist") => FaultClass::Gone,
            _ if says("stack") && message.trim_end_matches('.').ends_with("does not exist") && !says("role") => {
                FaultClass::Gone
            }
            _ if says("while in status") || says("in use by") => FaultClass::InUse,
            _ => FaultClass::Other,
        },
        "InvalidResourceId" if action.starts_with("ssm:") => FaultClass::Gone,
        "InvalidRequestException" if action.starts_with("secretsmanager:") && says("for deletion") => FaultClass::Gone,
        "InvalidChangeBatch" if says("not found") => FaultClass::Gone,
        // The record has changed since it was listed, and will be judged again.
        "InvalidChangeBatch" if says("do not match") => FaultClass::InUse,
        _ if IN_USE.contains(&code) || lower.contains("inuse") => FaultClass::InUse,
        _ if GONE.contains(&code) => FaultClass::Gone,
        // The SDK makes this code up for an empty reply with status 404, which is a proxy's.
        "NotFound" if action.starts_with("s3:") => FaultClass::Other,
        _ => match missing_kind(&lower) {
            Some(kind) if is_subject(action, &kind) => FaultClass::Gone,
            // AWS still ties the resource to something that was just deleted.
            Some(_) => FaultClass::InUse,
            None => FaultClass::Other,
        },
    }
}

/// What a code, in lower case, says is not found: `subnet` for `InvalidSubnetID.NotFound`.
fn missing_kind(code: &str) -> Option<String> {
    let word = ["notfound", "nosuch", "nonexistent"].into_iter().find(|word| code.contains(word))?;
    let kind = [word, "invalid", "exception", "."].iter().fold(code.to_string(), |kind, it| kind.replace(it, ""));
    Some(kind.trim_end_matches("id").trim_end_matches("name").into())
}

/// Whether a "not found" about `kind` ends the matter. For a deletion it must be about what is being deleted.
fn is_subject(action: &str, kind: &str) -> bool {
    let name = action.split_once(':').map_or(action, |(_, name)| name);
    let deleted = ["Delete", "Terminate", "Release", "Deregister"].iter().find_map(|verb| name.strip_prefix(verb));
    let Some(deleted) = deleted.filter(|it| *it != "Tags") else { return true };
    ["resource", "entity"].contains(&kind)
        || deleted.to_lowercase().contains(kind)
        || ALSO_GONE_WITH.iter().any(|(its, kinds)| *its == action && kinds.contains(&kind))
}

fn is_protection(action: &str, message: &str) -> bool {
    let guarded = [
        "ec2:TerminateInstances",
        "ec2:DeregisterImage",
        "elasticloadbalancing:DeleteLoadBalancer",
        "autoscaling:DeleteAutoScalingGroup",
        "cloudformation:DeleteStack",
        "eks:DeleteCluster",
        "logs:DeleteLogGroup",
    ];
    guarded.contains(&action) && (message.contains("disableapi") || message.contains("protect"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_code_can_mean_several_things() {
        for (action, code, message, class) in [
            (
                "ec2:DescribeVpcs",
                "AuthFailure",
                "AWS was not able to validate the provided access credentials",
                FaultClass::Credentials,
            ),
            ("ec2:ReleaseAddress", "AuthFailure", "You do not have permission", FaultClass::InUse),
            ("ec2:DeregisterImage", "AuthFailure", "This image is managed by AWS Backup", FaultClass::Other),
            (
                "ec2:TerminateInstances",
                "OperationNotPermitted",
                "Modify its 'disableApiTermination'",
                FaultClass::Protected,
            ),
            ("ec2:DeleteNetworkInterface", "OperationNotPermitted", "", FaultClass::InUse),
            ("ec2:DeleteDhcpOptions", "InvalidDhcpOptionsID.NotFound", "", FaultClass::Gone),
            ("ec2:DeleteDhcpOptions", "InvalidDhcpOptionID.NotFound", "", FaultClass::Gone),
            ("sqs:DeleteQueue", "AWS.SimpleQueueService.NonExistentQueue", "", FaultClass::Gone),
            ("cloudformation:DescribeStacks", "ValidationError", "Stack with id a does not exist", FaultClass::Gone),
            (
                "cloudformation:ListImports",
                "ValidationError",
                "Export 'a' is not imported by any stack.",
                FaultClass::Gone,
            ),
            (
                "cloudformation:DeleteStack",
                "ValidationError",
                "Role a is invalid or cannot be assumed",
                FaultClass::Other,
            ),
            (
                "cloudformation:DeleteStack",
                "ValidationError",
                "Stack [a] cannot be deleted while TerminationProtection is enabled",
                FaultClass::Protected,
            ),
            ("ec2:DeleteSnapshot", "InvalidSnapshot.InUse", "", FaultClass::InUse),
            ("elasticfilesystem:DeleteFileSystem", "FileSystemInUse", "It has mount targets", FaultClass::InUse),
            ("elasticfilesystem:DeleteFileSystem", "FileSystemInUse", "It has a replication", FaultClass::Other),
            ("route53:DeleteHostedZone", "HostedZoneNotEmpty", "It contains DNSSEC keys", FaultClass::Other),
            ("s3:DeleteBucket", "NotFound", "", FaultClass::Other),
        ] {
            assert_eq!(class_of(action, code, message, 400), class, "{action} {code}");
        }
    }

    #[test]
    fn not_found_ends_a_deletion_only_if_it_is_about_what_is_deleted() {
        for (action, code, gone) in [
            ("ec2:ReleaseAddress", "InvalidAllocationID.NotFound", true),
            ("ec2:ReleaseAddress", "InvalidNetworkInterfaceID.NotFound", false),
            ("ec2:TerminateInstances", "InvalidInstanceID.NotFound", true),
            ("ec2:DeleteVolume", "InvalidInstanceID.NotFound", false),
            ("ec2:DeleteSecurityGroup", "InvalidGroup.NotFound", true),
            ("ec2:DeleteNatGateway", "NatGatewayNotFound", true),
            ("ec2:DeleteLaunchTemplate", "InvalidLaunchTemplateName.NotFoundException", true),
            ("ec2:DeleteEgressOnlyInternetGateway", "InvalidGatewayID.NotFound", true),
            ("ec2:DeleteVpcEndpointServiceConfigurations", "InvalidVpcEndpointServiceId.NotFound", true),
            ("ec2:DeleteTransitGatewayVpcAttachment", "InvalidTransitGatewayAttachmentID.NotFound", true),
            ("ec2:DeregisterImage", "InvalidAMIID.NotFound", true),
            ("ec2:DeleteRoute", "InvalidRouteTableID.NotFound", true),
            ("ec2:DeleteTags", "InvalidSubnetID.NotFound", true),
            ("ec2:DetachInternetGateway", "InvalidVpcID.NotFound", true),
            ("elasticloadbalancing:DeleteLoadBalancer", "LoadBalancerNotFound", true),
            ("elasticloadbalancing:DeleteLoadBalancer", "TargetGroupNotFound", false),
            ("elasticfilesystem:DeleteFileSystem", "MountTargetNotFound", false),
            ("route53:DeleteHostedZone", "NoSuchHostedZone", true),
            ("s3:DeleteObjectVersion", "NoSuchVersion", true),
            ("iam:DeleteRole", "NoSuchEntity", true),
            ("eks:DeleteCluster", "ResourceNotFoundException", true),
        ] {
            assert_eq!(class_of(action, code, "", 400) == FaultClass::Gone, gone, "{action} {code}");
        }
    }

    #[test]
    fn an_echoed_request_is_cut_off() {
        let message =
            "The signature does not match.\n\nThe Canonical String should have been\nx-amz-security-token:SECRET";
        assert_eq!(without_secrets(message), "The signature does not match.");
        assert_eq!(without_secrets(&message.replace('\n', " ")), "The signature does not match.");
    }
}
