//! Elastic IP addresses. Use is not ownership: an unmarked one stays when what it served has gone.

use async_trait::async_trait;
use decom_core::{Action, Fault, Key, Link, Presence, Resource};

use super::ec2::UNTAG;
use super::names::{ADDRESS, INSTANCE, INTERFACE};
use super::{Found, Kind, Spec};
use crate::api::Api;

pub(super) struct Addresses;

#[async_trait]
impl Kind for Addresses {
    fn spec(&self) -> &'static Spec {
        &Spec {
            kinds: &[ADDRESS],
            reads: &["ec2:DescribeAddresses"],
            writes: &[(ADDRESS, Action::Delete, &["ec2:ReleaseAddress"]), (ADDRESS, Action::Untag, UNTAG)],
            show: "ec2 describe-addresses --allocation-ids",
            ..Spec::PLAIN
        }
    }

    async fn list(&self, api: &Api, found: &mut Found) -> Result<(), Fault> {
        let reply = call!(api, "ec2:DescribeAddresses", api.ec2.describe_addresses())?;
        for listed in reply.addresses().iter().filter(|listed| listed.allocation_id().is_some()) {
            let address = found.add_ec2(api, ADDRESS, "elastic-ip", listed.allocation_id(), listed.tags());
            address.addresses.extend(listed.public_ip.clone());
            address.aliases.extend(listed.public_ip.clone());
            address.details.extend(listed.network_border_group.clone().map(|group| ("border", group)));
            // A service releases its own, such as those of an application load balancer.
            if listed.service_managed().is_none() {
                address.remark = Some(
                    "the cluster used it, but it has no mark; it stays, and is billed until it is released".into(),
                );
            }
            let key = address.key.clone();
            for (kind, id) in [(INTERFACE, listed.network_interface_id()), (INSTANCE, listed.instance_id())] {
                found
                    .links
                    .extend(id.filter(|id| !id.is_empty()).map(|id| (Key::new(kind, id), Link::Uses, key.clone())));
            }
        }
        Ok(())
    }

    async fn delete(&self, api: &Api, address: &Resource) -> Result<Presence, Fault> {
        // Without its border group, an address in a Local Zone is falsely "not found".
        let request = api
            .ec2
            .release_address()
            .allocation_id(address.id())
            .set_network_border_group(address.details.get("border").cloned());
        call!(api, "ec2:ReleaseAddress", request).map(|_| Presence::Gone)
    }
}
