//! The names of the kinds. They appear in reports, plans and ledgers, so they never change.

pub const INSTANCE: &str = "instance";
pub const VOLUME: &str = "volume";
pub const SNAPSHOT: &str = "snapshot";
pub const IMAGE: &str = "image";
pub const LAUNCH_TEMPLATE: &str = "launch-template";
pub const KEY_PAIR: &str = "key-pair";
pub const PLACEMENT_GROUP: &str = "placement-group";
pub const SCALING_GROUP: &str = "autoscaling-group";
pub const LAUNCH_CONFIGURATION: &str = "launch-configuration";
pub const VPC: &str = "vpc";
pub const SUBNET: &str = "subnet";
pub const DHCP_OPTIONS: &str = "dhcp-options";
pub const ROUTE_TABLE: &str = "route-table";
pub const ROUTE: &str = "route";
pub const ACL: &str = "network-acl";
pub const SECURITY_GROUP: &str = "security-group";
pub const INTERFACE: &str = "network-interface";
pub const ADDRESS: &str = "elastic-ip";
pub const NAT_GATEWAY: &str = "nat-gateway";
pub const INTERNET_GATEWAY: &str = "internet-gateway";
pub const EGRESS_GATEWAY: &str = "egress-only-gateway";
pub const CARRIER_GATEWAY: &str = "carrier-gateway";
pub const VPN_GATEWAY: &str = "vpn-gateway";
pub const ENDPOINT: &str = "vpc-endpoint";
pub const ENDPOINT_SERVICE: &str = "endpoint-service";
pub const PEERING: &str = "vpc-peering";
pub const ATTACHMENT: &str = "transit-gateway-attachment";
pub const CLASSIC_BALANCER: &str = "classic-load-balancer";
pub const BALANCER: &str = "load-balancer";
pub const TARGET_GROUP: &str = "target-group";
pub const ROLE: &str = "iam-role";
pub const USER: &str = "iam-user";
pub const USER_GROUP: &str = "iam-group";
pub const PROFILE: &str = "instance-profile";
pub const POLICY: &str = "iam-policy";
pub const OIDC_PROVIDER: &str = "oidc-provider";
pub const ZONE: &str = "hosted-zone";
pub const RECORD: &str = "dns-record";
pub const ZONE_LINK: &str = "zone-link";
pub const BUCKET: &str = "bucket";
pub const QUEUE: &str = "queue";
pub const RULE: &str = "event-rule";
pub const FILE_SYSTEM: &str = "file-system";
pub const MOUNT_TARGET: &str = "mount-target";
pub const ACCESS_POINT: &str = "access-point";
pub const EKS_CLUSTER: &str = "eks-cluster";
pub const NODE_GROUP: &str = "eks-node-group";
pub const FARGATE_PROFILE: &str = "fargate-profile";
pub const STACK: &str = "stack";
pub const LOG_GROUP: &str = "log-group";
pub const SECRET: &str = "secret";
pub const PARAMETER: &str = "parameter";
/// Whatever else the tag index knows of. Its id is its ARN.
pub const OTHER: &str = "other";

/// The kinds for which the legacy tag alone is too weak.
pub const NETWORK_AND_GATEWAYS: [&str; 7] =
    [VPC, SUBNET, NAT_GATEWAY, INTERNET_GATEWAY, EGRESS_GATEWAY, CARRIER_GATEWAY, VPN_GATEWAY];
