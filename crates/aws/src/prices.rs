//! AWS's on-demand list prices in us-east-1, in US dollars, without traffic, requests or tax.
//!
//! Instances: Karpenter's `zz_generated.pricing_aws.go`, generated from AWS's price list on 2026-01-19.
//! All else: the expected outputs of Infracost's tests, as of 2026-08-21, which come from the same list.

use decom_core::{Link, Price, Resource};

use crate::kinds::names::*;

const HOURS_A_MONTH: f64 = 730.0;

/// By family, an hour of the `xlarge` size with Linux. In these families the other sizes are in proportion.
#[rustfmt::skip]
const XLARGE: [(&str, f64); 27] = [
    ("c4", 0.199), ("c5", 0.17), ("c5a", 0.154), ("c6a", 0.153), ("c6g", 0.136), ("c6i", 0.17), ("c7g", 0.145),
    ("c7i", 0.1785), ("m4", 0.2), ("m5", 0.192), ("m5a", 0.172), ("m6a", 0.1728), ("m6g", 0.154), ("m6i", 0.192),
    ("m7a", 0.23184), ("m7g", 0.1632), ("m7i", 0.2016), ("r5", 0.252), ("r5a", 0.226), ("r6a", 0.2268),
    ("r6g", 0.2016), ("r6i", 0.252), ("r7i", 0.2646), ("t2", 0.1856), ("t3", 0.1664), ("t3a", 0.1504), ("t4g", 0.1344),
];

/// By volume type, a month of one GiB. Provisioned IOPS and throughput come on top.
const GIB: [(&str, f64); 7] =
    [("gp2", 0.10), ("gp3", 0.08), ("io1", 0.125), ("io2", 0.125), ("sc1", 0.015), ("st1", 0.045), ("standard", 0.05)];

const SNAPSHOT_GIB: f64 = 0.05;

fn hourly(usd: f64) -> Price {
    Price::from_usd(usd * HOURS_A_MONTH)
}

fn look_up(table: &[(&str, f64)], name: &str) -> Option<f64> {
    table.iter().find(|(known, _)| *known == name).map(|(_, usd)| *usd)
}

/// A running on-demand instance.
pub(crate) fn instance(instance_type: &str) -> Price {
    let price = || {
        let (family, size) = instance_type.split_once('.')?;
        let below = ["xlarge", "large", "medium", "small", "micro", "nano"].iter().position(|&known| known == size);
        let share = below.map(|halvings| 0.5_f64.powi(halvings as i32));
        Some(look_up(&XLARGE, family)? * share.or_else(|| size.strip_suffix("xlarge")?.parse().ok())?)
    };
    price().map_or(Price::Unknown, hourly)
}

pub(crate) fn volume(volume_type: Option<&str>, gib: Option<i32>) -> Price {
    let price = volume_type.and_then(|name| look_up(&GIB, name)).zip(gib);
    price.map_or(Price::Unknown, |(usd, gib)| Price::from_usd(usd * f64::from(gib)))
}

/// An upper bound, since snapshots of one volume share their blocks.
pub(crate) fn snapshot(gib: Option<i32>) -> Price {
    gib.map_or(Price::Unknown, |gib| Price::from_usd(SNAPSHOT_GIB * f64::from(gib)))
}

/// The price of a kind whose size does not matter. What is billed by use alone, such as a bucket, has none.
pub(crate) fn by_kind(resource: &Resource) -> Price {
    match &*resource.key.kind {
        NAT_GATEWAY => hourly(0.045),
        CLASSIC_BALANCER => hourly(0.025),
        BALANCER if !resource.id().starts_with("gwy/") => hourly(0.0225),
        ADDRESS => hourly(0.005),
        ATTACHMENT => hourly(0.05),
        EKS_CLUSTER => hourly(0.10),
        // A gateway endpoint is in no subnet, and is free.
        ENDPOINT => hourly(0.01 * resource.linked(Link::Uses).filter(|to| &*to.kind == SUBNET).count() as f64),
        ZONE => Price::from_usd(0.50),
        SECRET => Price::from_usd(0.40),
        // What these hold or launch has a price of its own.
        VPC | SUBNET | DHCP_OPTIONS | ROUTE_TABLE | ROUTE | ACL | SECURITY_GROUP | INTERFACE | INTERNET_GATEWAY
        | EGRESS_GATEWAY | CARRIER_GATEWAY | VPN_GATEWAY | ENDPOINT_SERVICE | PEERING | TARGET_GROUP | IMAGE
        | LAUNCH_TEMPLATE | LAUNCH_CONFIGURATION | KEY_PAIR | PLACEMENT_GROUP | SCALING_GROUP | ROLE | USER
        | PROFILE | POLICY | OIDC_PROVIDER | RECORD | ZONE_LINK | RULE | MOUNT_TARGET | ACCESS_POINT | STACK
        | NODE_GROUP => Price::Monthly(0),
        _ => Price::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_scale_as_in_the_price_list() {
        for (name, usd) in [("t3.medium", 0.0416), ("t3.nano", 0.0052), ("m5.large", 0.096), ("c5.9xlarge", 1.53)] {
            assert_eq!(instance(name), hourly(usd), "{name}");
        }
        assert_eq!(["m5.metal", "p5.48xlarge", "m5", ""].map(instance), [Price::Unknown; 4]);
    }
}
