//! What one listing has found, and what listings remember between them to save calls.

mod foreign;
mod neighbours;
mod within;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use aws_sdk_route53::types::ResourceRecordSet;
use aws_smithy_types::DateTime;
use decom_core::{Claim, Fault, FaultClass, Gap, Key, Link, Resource};
use futures::future::join_all;
use futures::{StreamExt, stream};

use self::foreign::{Foreign, REMEMBERED, Until};
use self::within::Within;
use super::Spec;
use super::attempts::Attempts;
use super::leads::Leads;
use super::stacks::StackMemo;
use super::ties::IndexedMembers;
use crate::api::{Api, unless_gone};
use crate::marks::{Tags, cluster_named_by};

#[derive(Default)]
pub(crate) struct Found {
    pub resources: Vec<Resource>,
    /// Links that only their far end shows, each as (from, link, to).
    pub links: Vec<(Key, Link, Key)>,
    pub gaps: Vec<Gap>,
    /// A poll needs only these ids.
    pub only: Option<Vec<String>>,
    within: Within,
}

impl Found {
    pub fn only(ids: Vec<String>) -> Self {
        Self { only: Some(ids), ..Self::default() }
    }

    /// Adds a resource, with what its tags claim, and returns it for more detail.
    pub fn add(&mut self, api: &Api, mut resource: Resource, tags: Tags) -> &mut Resource {
        resource.name = resource.name.or_else(|| tags.get("Name").cloned());
        resource.tags = tags;
        api.marks.read(&mut resource);
        let at = self.resources.len();
        self.resources.push(resource);
        &mut self.resources[at]
    }

    /// Ends a listing, with a gap if it failed.
    pub(super) fn close(mut self, spec: &Spec, listed: Result<(), Fault>) -> Result<Self, Fault> {
        match listed {
            Err(fault) if fault.class == FaultClass::Credentials => return Err(fault),
            Err(fault) => self.gaps.push(Gap::new(spec.kinds, &fault)),
            Ok(()) => {}
        }
        self.gaps.iter_mut().filter(|gap| gap.subject.is_none()).for_each(|gap| gap.hides = spec.hides.into());
        Ok(self)
    }

    /// Makes a gap of a failure to read one resource, unless it has simply gone.
    pub fn unreadable(&mut self, key: &Key, fault: Fault) -> Result<(), Fault> {
        match fault.class {
            FaultClass::Credentials => return Err(fault),
            FaultClass::Gone => {}
            _ => {
                let mut gap = Gap::new(&[&key.kind], &fault);
                gap.subject = Some(key.clone());
                self.gaps.push(gap);
            }
        }
        Ok(())
    }

    /// Where a listing is denied, which is a gap, what the cluster's other resources lead to is read by its name.
    pub async fn or_leads<T, F>(
        &mut self,
        api: &Api,
        kind: &str,
        listed: Result<Vec<T>, Fault>,
        read: impl Fn(String) -> F,
    ) -> Result<Vec<T>, Fault>
    where
        F: Future<Output = Result<Option<T>, Fault>>,
    {
        match listed {
            Err(fault) if fault.class == FaultClass::Denied => self.gaps.push(Gap::new(&[kind], &fault)),
            listed => return listed,
        }
        let mut found = Vec::new();
        for name in api.memo.leads.of(kind) {
            match read(name.clone()).await {
                Ok(resource) => found.extend(resource),
                Err(fault) => self.unreadable(&Key::new(kind, &name), fault)?,
            }
        }
        Ok(found)
    }

    /// Adds resources whose tags cost a call each. What was proved foreign is not asked about again.
    pub async fn add_each<F>(
        &mut self,
        api: &Api,
        listed: Vec<Resource>,
        read_tags: impl Fn(Resource) -> F,
    ) -> Result<(), Fault>
    where
        F: Future<Output = Result<Tags, Fault>>,
    {
        neighbours::recognise(api, &listed).await;
        self.add_singly(api, listed, Until::RunEnds, read_tags).await
    }

    async fn add_singly<F>(
        &mut self,
        api: &Api,
        listed: Vec<Resource>,
        until: Until,
        read_tags: impl Fn(Resource) -> F,
    ) -> Result<(), Fault>
    where
        F: Future<Output = Result<Tags, Fault>>,
    {
        let read = |mut resource: Resource| {
            let (known, reading) = (api.memo.foreign_tags(&resource), read_tags(resource.clone()));
            resource.details.extend(known.as_ref().map(|_| (REMEMBERED, String::new())));
            async move { (resource, if let Some(tags) = known { Ok(tags) } else { reading.await }) }
        };
        for (resource, tags) in stream::iter(listed).map(read).buffered(16).collect::<Vec<_>>().await {
            match tags {
                Ok(tags) if resource.details.contains_key(REMEMBERED) => {
                    self.add(api, resource, tags);
                }
                Ok(tags) => api.memo.foreign.note(self.add(api, resource, tags), until),
                Err(fault) => {
                    // It is still listed, so that whatever it holds stays.
                    let gone = fault.class == FaultClass::Gone;
                    self.unreadable(&resource.key, fault)?;
                    if !gone {
                        self.add(api, resource, Tags::new()).claims.retain(|claim| !matches!(claim, Claim::Named(_)));
                    }
                }
            }
        }
        Ok(())
    }

    /// Adds resources whose tags are read `size` at a time, each under its `handle`.
    pub async fn add_batched<F>(
        &mut self,
        api: &Api,
        listed: Vec<Resource>,
        size: usize,
        handle: fn(&Resource) -> &str,
        read_tags: impl Fn(Vec<String>) -> F,
    ) -> Result<(), Fault>
    where
        F: Future<Output = Result<HashMap<String, Tags>, Fault>>,
    {
        let unknown = listed.iter().filter(|resource| api.memo.foreign_tags(resource).is_none());
        let unknown: Vec<String> = unknown.map(|resource| handle(resource).into()).collect();
        let mut known = HashMap::new();
        for batch in join_all(unknown.chunks(size).map(|batch| read_tags(batch.to_vec()))).await {
            // One that has just gone fails its whole batch, whose members are then asked about singly.
            known.extend(unless_gone(batch)?.unwrap_or_default());
        }
        let (known, read_tags) = (&known, &read_tags);
        self.add_singly(api, listed, Until::WholeListing, |resource| async move {
            match known.get(handle(&resource)) {
                Some(tags) => Ok(tags.clone()),
                None => Ok(read_tags(vec![handle(&resource).into()]).await?.into_values().next().unwrap_or_default()),
            }
        })
        .await
    }
}

/// A resource with its ARN, and with its creation time where a later one could take its id.
pub(super) fn with_arn(kind: &str, id: &str, arn: &str, created: Option<&DateTime>) -> Resource {
    let mut resource = Resource::new(kind, id);
    resource.aliases.push(arn.into());
    resource.details.insert("arn", arn.into());
    resource.created = created.map(DateTime::secs);
    resource.stamp = resource.created.map(|second| second.to_string());
    resource
}

/// By ARN, the tags that the tag index has.
pub(crate) type Index = HashMap<String, Tags>;

#[derive(Default)]
pub(crate) struct Memo {
    /// What a scan has read of the tag index.
    indexes: Mutex<Vec<Arc<Index>>>,
    /// If a cluster is to be destroyed, its names. The index is then believed only of what another cluster owns.
    names: Mutex<Vec<String>>,
    has_listed: AtomicBool,
    pub leads: Leads,
    pub attempts: Attempts,
    pub stacks: StackMemo,
    pub indexed_members: IndexedMembers,
    pub foreign: Foreign,
    /// Route 53 deletes a record only if every field is repeated. Each is kept under its stamp.
    records: Mutex<HashMap<(Key, Option<String>), ResourceRecordSet>>,
}

impl Memo {
    /// A whole listing follows a question or serves as the proof, so it forgets what may have changed unseen.
    pub fn begin_whole_listing(&self) {
        self.foreign.begin_whole_listing();
        self.stacks.forget();
        if self.has_listed.swap(true, Ordering::Relaxed) {
            self.indexes.lock().unwrap_or_else(PoisonError::into_inner).clear();
        }
    }

    pub fn learn(&self, index: Arc<Index>) {
        self.indexes.lock().unwrap_or_else(PoisonError::into_inner).push(index);
    }

    pub fn learn_of_others(&self, scan: &Self, names: Vec<String>) {
        *self.names.lock().unwrap_or_else(PoisonError::into_inner) = names;
        scan.indexes.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(|index| self.learn(index.clone()));
    }

    pub(super) fn indexed_tags(&self, arn: &str) -> Option<Tags> {
        let indexes = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        let (tags, names) =
            (indexes.iter().find_map(|it| it.get(arn))?, self.names.lock().unwrap_or_else(PoisonError::into_inner));
        let mentions =
            |name: &String| tags.iter().any(|(key, value)| value == name || key.ends_with(&format!("/{name}")));
        let owned = || tags.iter().any(|(key, value)| cluster_named_by(key, value).is_some());
        (names.is_empty() || (owned() && !names.iter().any(mentions))).then(|| tags.clone())
    }

    pub(super) fn foreign_tags(&self, resource: &Resource) -> Option<Tags> {
        if self.foreign.is_watched(&resource.key) {
            return None;
        }
        self.indexed_tags(resource.detail("arn")).or_else(|| self.foreign.tags(resource))
    }

    pub(super) fn keep_record(&self, record: &Resource, set: ResourceRecordSet) {
        self.records
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert((record.key.clone(), record.stamp.clone()), set);
    }

    /// The record exactly as it was when it was judged.
    pub(super) fn record(&self, record: &Resource) -> Option<ResourceRecordSet> {
        self.records
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&(record.key.clone(), record.stamp.clone()))
            .cloned()
    }
}
