//! VPC endpoints, and the endpoint services that offer a balancer to other VPCs.

use async_trait::async_trait;
use aws_sdk_ec2::types::Filter;
use decom_core::{Action, Claim, Fault, Key, Link, Presence, Resource};

use super::balancers::id_in;
use super::ec2::{Linking, PLUMBING, UNTAG, outcome, state_of};
use super::held::hold;
use super::names::{self, ENDPOINT, ENDPOINT_SERVICE};
use super::{Found, Kind, Spec};
use crate::api::{Api, Text, unless_gone};

pub(super) struct Endpoints;

#[async_trait]
impl Kind for Endpoints {
    fn spec(&self) -> &'static Spec {
        &Spec {
            kinds: &[ENDPOINT],
            reads: &["ec2:DescribeVpcEndpoints"],
            writes: &[(ENDPOINT, Action::Delete, &["ec2:DeleteVpcEndpoints"]), (ENDPOINT, Action::Untag, UNTAG)],
            // An endpoint with private DNS takes its zone's link along, in the caller's name.
            sometimes: &["route53:DisassociateVPCFromHostedZone"],
            show: "ec2 describe-vpc-endpoints --vpc-endpoint-ids",
            filters_by_id: true,
            batch: 25,
            ..Spec::PLAIN
        }
    }

    async fn list(&self, api: &Api, found: &mut Found) -> Result<(), Fault> {
        let request =
            api.ec2.describe_vpc_endpoints().set_filters(found.id_filter("vpc-endpoint-id")).max_results(1000);
        for listed in pages!(api, "ec2:DescribeVpcEndpoints", request, vpc_endpoints)? {
            let Some(state) = state_of(listed.state().map(|state| state.as_str())) else { continue };
            let endpoint = found.add_ec2(api, ENDPOINT, "vpc-endpoint", listed.vpc_endpoint_id(), listed.tags());
            endpoint.state = state;
            endpoint.name = endpoint.name.take().or_else(|| listed.service_name.clone());
            endpoint.details.insert("service", listed.service_name().text());
            if listed.requester_managed() == Some(true) {
                // It stands for another workload in the VPC, such as an RDS proxy or a serverless cache.
                let service = format!("the AWS service behind {}", listed.service_name().text());
                let why = format!("only {service} can delete it");
                endpoint.claims.push(Claim::Stranger(why.clone()));
                endpoint.owner = Some(service);
                hold(endpoint, why, "delete the proxy, cache or firewall that it was made for");
            } else {
                endpoint.traits.extend(PLUMBING);
            }
            endpoint.inside(listed.vpc_id(), false);
            listed.subnet_ids().iter().for_each(|subnet| endpoint.link_to(Link::Uses, names::SUBNET, Some(subnet)));
            listed
                .groups()
                .iter()
                .for_each(|group| endpoint.link_to(Link::InGroup, names::SECURITY_GROUP, group.group_id()));
            listed
                .route_table_ids()
                .iter()
                .for_each(|table| endpoint.link_to(Link::Uses, names::ROUTE_TABLE, Some(table)));
            let key = endpoint.key.clone();
            found.links.extend(
                listed
                    .network_interface_ids()
                    .iter()
                    .map(|id| (Key::new(names::INTERFACE, id), Link::GoesWith, key.clone())),
            );
        }
        Ok(())
    }

    async fn delete_many(&self, api: &Api, endpoints: &[&Resource]) -> Vec<Result<Presence, Fault>> {
        const ACTION: &str = "ec2:DeleteVpcEndpoints";
        let ids = endpoints.iter().map(|endpoint| endpoint.id().to_string()).collect();
        let reply = call!(api, ACTION, api.ec2.delete_vpc_endpoints().set_vpc_endpoint_ids(Some(ids)));
        endpoints
            .iter()
            .map(|endpoint| outcome(ACTION, reply.as_ref().map_err(Clone::clone)?.unsuccessful(), endpoint.id()))
            .collect()
    }
}

pub(super) struct EndpointServices;

#[async_trait]
impl Kind for EndpointServices {
    fn spec(&self) -> &'static Spec {
        &Spec {
            kinds: &[ENDPOINT_SERVICE],
            reads: &["ec2:DescribeVpcEndpointServiceConfigurations"],
            writes: &[
                (
                    ENDPOINT_SERVICE,
                    Action::Delete,
                    &["ec2:DescribeVpcEndpointConnections", "ec2:DeleteVpcEndpointServiceConfigurations"],
                ),
                (ENDPOINT_SERVICE, Action::Untag, UNTAG),
            ],
            sometimes: &["ec2:RejectVpcEndpointConnections"],
            show: "ec2 describe-vpc-endpoint-service-configurations --service-ids",
            ..Spec::PLAIN
        }
    }

    async fn list(&self, api: &Api, found: &mut Found) -> Result<(), Fault> {
        let request = api.ec2.describe_vpc_endpoint_service_configurations().max_results(1000);
        for listed in pages!(api, "ec2:DescribeVpcEndpointServiceConfigurations", request, service_configurations)? {
            let Some(state) = state_of(listed.service_state().map(|state| state.as_str())) else { continue };
            let service =
                found.add_ec2(api, ENDPOINT_SERVICE, "vpc-endpoint-service", listed.service_id(), listed.tags());
            service.state = state;
            for arn in listed.network_load_balancer_arns().iter().chain(listed.gateway_load_balancer_arns()) {
                service.link_to(Link::Uses, names::BALANCER, Some(id_in(arn)));
            }
        }
        Ok(())
    }

    /// Its consumers' endpoints stay. Only their connections, which mean nothing without the service, are ended.
    async fn delete(&self, api: &Api, service: &Resource) -> Result<Presence, Fault> {
        const ACTION: &str = "ec2:DeleteVpcEndpointServiceConfigurations";
        let id = service.id();
        let request = api
            .ec2
            .describe_vpc_endpoint_connections()
            .filters(Filter::builder().name("service-id").values(id).build());
        let connections = pages!(api, "ec2:DescribeVpcEndpointConnections", request, vpc_endpoint_connections)?;
        let open = connections.into_iter().filter(|connection| {
            let state = connection.vpc_endpoint_state().map(|state| state.as_str().to_lowercase()).unwrap_or_default();
            connection.service_id() == Some(id)
                && ["available", "pending", "pendingacceptance"].contains(&state.as_str())
        });
        let endpoints: Vec<String> = open.filter_map(|connection| connection.vpc_endpoint_id).collect();
        if !endpoints.is_empty() {
            let request =
                api.ec2.reject_vpc_endpoint_connections().service_id(id).set_vpc_endpoint_ids(Some(endpoints));
            unless_gone(call!(api, "ec2:RejectVpcEndpointConnections", request))?;
        }
        api.released.note(service);
        let reply = call!(api, ACTION, api.ec2.delete_vpc_endpoint_service_configurations().service_ids(id))?;
        outcome(ACTION, reply.unsuccessful(), id)
    }
}
