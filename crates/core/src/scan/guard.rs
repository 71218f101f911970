//! The provider that a sweep works through. It applies what the scan learnt of other regions, and watches for life.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;

use super::grouping::Sighting;
use super::{Names, Sign, Site};
use crate::{
    Action, Advice, Claim, Fault, FaultClass, Identity, Inventory, Key, Named, Observe, Presence, Provider, Resource,
    Scope, Trait, Write,
};

/// Gives up the account-wide resources of a cluster that may be in another region too.
pub(super) fn leave_to_namesake(resource: &mut Resource, name: &str) {
    let claimed = |claim: &Claim| !matches!(claim, Claim::OtherOwned(_) | Claim::UsedBy(_) | Claim::Stranger(_));
    if resource.is(Trait::AccountWide) && resource.claims.iter().any(claimed) {
        resource.claims = vec![Claim::OtherOwned(format!("{name} in another region"))];
    }
}

pub(super) struct Guard<'a> {
    site: &'a dyn Site,
    inner: Box<dyn Provider>,
    names: Names,
    may_be_abroad: bool,
    /// What existed when the cluster was last judged dead.
    known: OnceLock<HashSet<Key>>,
    tripped: OnceLock<Named>,
}

impl<'a> Guard<'a> {
    pub fn new(site: &'a dyn Site, names: &Names, doubt: Option<String>) -> Self {
        let (inner, known, tripped) = (site.provider(names), OnceLock::new(), OnceLock::new());
        Self { site, inner, names: names.clone(), may_be_abroad: doubt.is_some(), known, tripped }
    }

    /// From now on a listing fails if it shows life, or something new with the cluster's mark.
    pub fn arm(&self, inventory: &Inventory) {
        self.known.get_or_init(|| inventory.resources.keys().cloned().collect());
    }

    pub fn tripped_by(&self) -> Option<&Named> {
        self.tripped.get()
    }

    /// A zone or an issuer that names another region reads as a namesake's, but the scan has ruled one out.
    fn reclaim(&self, sighting: &Sighting, inventory: &mut Inventory) {
        let namesake = format!("{} in ", self.names.name);
        let theirs = |claim: &Claim| matches!(claim, Claim::OtherOwned(owner) if owner.starts_with(&namesake));
        let disowned = sighting.with(|sign| *sign == Sign::Owned).filter(|it| !it.is_marked());
        let mut disowned: Vec<Resource> =
            disowned.filter(|it| it.claims.iter().any(theirs)).map(|it| (**it).clone()).collect();
        self.site.reread(&self.names, &mut disowned);
        for mut resource in disowned.into_iter().filter(Resource::is_marked) {
            resource.traits.insert(Trait::AccountWide);
            inventory.add(resource);
        }
    }
}

#[async_trait]
impl Observe for Guard<'_> {
    fn identity(&self) -> &Identity {
        self.inner.identity()
    }

    async fn discover(&self, scope: &Scope) -> Result<Inventory, Fault> {
        let mut inventory = self.inner.discover(scope).await?;
        let sighting = Sighting::of(self.site, &self.names, &inventory);
        if let Some(known) = self.known.get() {
            // A tag index may be late in showing the kinds that only it knows.
            let new = sighting.marked().filter(|it| !known.contains(&it.key) && !it.is(Trait::Unsupported));
            if let Some(sign) = sighting.living().chain(new).next() {
                let sign = self.tripped.get_or_init(|| Named::from(&**sign));
                return Err(Fault::new(FaultClass::Other, "sweep", format!("{sign} appeared")));
            }
        }
        if self.may_be_abroad {
            let shared = inventory.resources.values_mut().filter(|it| it.is(Trait::AccountWide));
            shared
                .filter(|it| !it.claims.is_empty())
                .for_each(|it| leave_to_namesake(Arc::make_mut(it), &self.names.name));
        } else {
            self.reclaim(&sighting, &mut inventory);
        }
        Ok(inventory)
    }

    async fn refresh(&self, resources: &[Arc<Resource>]) -> Result<Vec<Presence>, Fault> {
        self.inner.refresh(resources).await
    }

    fn volatile_kinds(&self) -> Vec<&'static str> {
        self.inner.volatile_kinds()
    }

    fn advise(&self, advice: Advice<'_>, resource: &Resource) -> Option<Vec<String>> {
        self.inner.advise(advice, resource)
    }
}

#[async_trait]
impl Provider for Guard<'_> {
    fn batch_size(&self, action: Action, kind: &str) -> usize {
        self.inner.batch_size(action, kind)
    }

    async fn apply(&self, writes: &[Write]) -> Vec<Result<Presence, Fault>> {
        self.inner.apply(writes).await
    }
}
