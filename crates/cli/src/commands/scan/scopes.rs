//! Which regions of which accounts a run covers. A scope is one region of one account.

use std::collections::BTreeMap;
use std::sync::Arc;

use decom_core::scan::Account;
use decom_core::{Access, Identity};
use futures::{StreamExt, stream};

use crate::args::{Places, Shard};
use crate::commands::check_account;
use crate::failure::Failure;

const ACCOUNTS_AT_ONCE: usize = 8;

pub struct Scope {
    pub account: Arc<Account>,
    pub identity: Identity,
    /// The account's regions that this run or its other shards cover, sorted.
    pub regions: Arc<[String]>,
}

/// An account that could not be reached.
pub struct Unreached {
    pub account: String,
    pub failure: Failure,
}

/// The places, among an account's sorted regions, that fall to a shard. No shard needs to know another account's.
fn share(shard: Shard, account: usize, regions: usize) -> impl Iterator<Item = usize> {
    (0..regions).filter(move |region| (account * regions + region) % shard.count == shard.index)
}

/// By account, the role that leads there. Without any, the credentials' own account has the empty id.
fn roles(places: &Places) -> Result<BTreeMap<&str, Option<&String>>, Failure> {
    let mut roles = BTreeMap::new();
    for role in &places.role_arn {
        let id = role.split(':').find(|part| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit()));
        let id = id.filter(|_| role.contains(":role/"));
        let id = id.ok_or_else(|| Failure::usage(format!("{role:?} is not the ARN of a role")))?;
        if let Some(other) = roles.insert(id, Some(role)).flatten().filter(|&other| other != role) {
            return Err(Failure::usage(format!("{other} and {role} are in one account; give one role for each")));
        }
    }
    Ok(if roles.is_empty() { [("", None)].into() } else { roles })
}

/// Connects to each account in which this shard has work. One that cannot be reached does not stop the others.
pub async fn open(places: &Places) -> Result<(Vec<Scope>, Vec<Unreached>), Failure> {
    let mut named = places.region.clone();
    named.sort();
    named.dedup();
    let named = &named;
    let has_work = |at: usize| places.all_regions || share(places.shard, at, named.len().max(1)).next().is_some();
    let accounts = roles(places)?.into_iter().enumerate().filter(|(at, _)| has_work(*at));
    let connect = |(at, (id, role))| async move { (id, connect(places, named, at, role).await) };
    let (mut scopes, mut unreached) = (Vec::new(), Vec::new());
    let connected: Vec<(&str, _)> = stream::iter(accounts).map(connect).buffered(ACCOUNTS_AT_ONCE).collect().await;
    for (id, result) in connected {
        match result {
            Ok(more) => scopes.extend(more),
            Err(failure) if failure.exit == 1 => unreached.push(Unreached { account: id.into(), failure }),
            Err(failure) => return Err(failure),
        }
    }
    for scope in &scopes {
        let check = |wanted: &String| check_account(&scope.identity, "--account is", Some(wanted));
        places.account.iter().map(check).reduce(Result::or).transpose()?;
    }
    Ok((scopes, unreached))
}

async fn connect(places: &Places, named: &[String], at: usize, role: Option<&String>) -> Result<Vec<Scope>, Failure> {
    let mut access = Access::default();
    (access.region, access.more_regions) = (named.first().cloned(), named.to_vec());
    (access.any_region, access.all_regions) = (places.any_region, places.all_regions);
    (access.profile, access.role_arn) = (places.profile.clone(), role.cloned());
    let site = places.provider.site(&access).await?;
    let identity = site.observer().identity().clone();
    let account = Arc::new(Account::new(site));
    let regions: Arc<[String]> = match named {
        _ if places.all_regions => account.regions().await?.into(),
        [] => [identity.region.clone()].into(),
        named => named.into(),
    };
    if regions.is_empty() {
        return Err(Failure::could_not_run(format!("account {} lists no enabled region", identity.account)));
    }
    let scope = |region: usize| {
        let mut identity = identity.clone();
        identity.region.clone_from(&regions[region]);
        Scope { account: account.clone(), identity, regions: regions.clone() }
    };
    Ok(share(places.shard, at, regions.len()).map(scope).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_cover_each_scope_exactly_once_and_evenly() {
        for (count, accounts, regions) in
            (1..12).flat_map(|n| (1..8).flat_map(move |a| (1..20).map(move |r| (n, a, r))))
        {
            let taken = |index| {
                let of = move |account| share(Shard { index, count }, account, regions).map(move |it| (account, it));
                (0..accounts).flat_map(of).collect::<Vec<_>>()
            };
            let shards: Vec<_> = (0..count).map(taken).collect();
            let mut all = shards.concat();
            all.sort();
            assert!(all.into_iter().eq((0..accounts).flat_map(|a| (0..regions).map(move |r| (a, r)))));
            assert!(shards.iter().all(|shard| shard.len() <= (accounts * regions).div_ceil(count)));
        }
    }
}
