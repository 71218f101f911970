//! The server groups of NLB and ALB, which outlive their balancers.
//!
//! # Caveats
//! An emulator may lack these calls. So behind an endpoint override they are made only where the product shows signs
//! of use: a balancer, or a server group in either index.

use async_trait::async_trait;
use decom_core::{Action, Fault, Link, Presence, Resource, Trait, Write};

use super::{ALB, ALB_SERVER_GROUP, Cloud, Family, Kind, Listing, NLB, NLB_SERVER_GROUP, Sight, unsupported};
use crate::client::Product::{Alb, Nlb};
use crate::client::{Api, List, Lookup, Paging, Params};
use crate::fields::{Fields, Row};
use crate::world::World;

const OF_NLB: List = List {
    api: Api::read(Nlb, "ListServerGroups").in_body(),
    kind: NLB_SERVER_GROUP,
    items: "ServerGroups",
    id: "ServerGroupId",
    name: "ServerGroupName",
    paging: Paging::Token("MaxResults", 100),
    lookup: Lookup::None,
};
const OF_ALB: List = List { api: Api::read(Alb, "ListServerGroups"), kind: ALB_SERVER_GROUP, ..OF_NLB };
const GONE: &[&str] = &["ResourceNotFound.serverGroup", "ResourceNotFound.ServerGroup"];

pub(super) struct ServerGroups {
    balancer: &'static str,
    list: &'static List,
    kinds: &'static [Kind; 1],
    delete: &'static [Api; 1],
}

pub(super) static NETWORK: ServerGroups = ServerGroups {
    balancer: NLB,
    list: &OF_NLB,
    kinds: &[Kind { held_by: &[NLB], ..Kind::of(&OF_NLB) }],
    delete: &[Api::write(Nlb, "DeleteServerGroup").gone(GONE).in_body()],
};

pub(super) static APPLICATION: ServerGroups = ServerGroups {
    balancer: ALB,
    list: &OF_ALB,
    kinds: &[Kind { held_by: &[ALB], ..Kind::of(&OF_ALB) }],
    delete: &[Api::write(Alb, "DeleteServerGroup").gone(GONE)],
};

#[async_trait]
impl Family for ServerGroups {
    fn kinds(&self) -> &'static [Kind] {
        self.kinds
    }

    fn calls(&self) -> &'static [Api] {
        self.delete
    }

    /// Whether to list at all is known only once the balancers and the indexes have been read.
    async fn list(&self, _cloud: &Cloud) -> Result<Vec<Row>, Fault> {
        Ok(Vec::new())
    }

    async fn inspect(&self, cloud: &Cloud, mut rows: Vec<Row>, sight: &Sight) -> Result<Listing, Fault> {
        let in_use = sight.kinds.contains(self.balancer) || sight.kinds.contains(self.list.kind);
        if in_use || !cloud.client.is_overridden() {
            rows = cloud.client.list(self.list, Params::none()).await?;
        }
        Ok(Listing { rows, gaps: Vec::new() })
    }

    fn describe(&self, row: &Row, it: &mut Resource, world: &mut World<'_>) {
        it.traits.insert(Trait::Plumbing);
        row.texts("RelatedLoadBalancerIds").for_each(|id| world.link_from(self.balancer, id, Link::Uses, &it.key));
    }

    async fn write(&self, cloud: &Cloud, write: &Write) -> Result<Presence, Fault> {
        let ([delete], params) = (self.delete, Params::one("ServerGroupId", write.resource.id()));
        match write.action {
            Action::Delete => cloud.send(delete, params, Presence::Going).await,
            _ => Err(unsupported(write)),
        }
    }
}
