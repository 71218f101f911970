//! Pay-as-you-go list prices in US dollars, without traffic or capacity units.
//!
//! The one figure is from Alibaba Cloud's "Billing of Internet NAT gateways", an undated page, as read on 2026-12-25.

use decom_core::Price;

use crate::kinds::*;

const HOURS_A_MONTH: f64 = 730.0;

pub(crate) fn by_kind(kind: &str, region: &str) -> Price {
    let mainland = region.starts_with("cn-") && region != "cn-hongkong";
    match kind {
        NAT => Price::from_usd(HOURS_A_MONTH * if mainland { 0.034 } else { 0.043 }),
        VPC | VSWITCH | ROUTE_TABLE | ROUTE | SNAT | SECURITY_GROUP | INTERFACE | SCALING_GROUP | NLB_SERVER_GROUP
        | ALB_SERVER_GROUP | ROLE | POLICY | RESOURCE_GROUP | RECORD | ZONE_RECORD => Price::Monthly(0),
        _ => Price::Unknown,
    }
}
