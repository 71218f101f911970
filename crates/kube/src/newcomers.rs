//! Looks into the namespaces that are about to go, for what was put there after they were judged.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use decom_core::{Fault, Key};
use tokio::time::Instant;

use crate::facts;
use crate::judge::{Status, is_furniture};
use crate::listing::read_contents;
use crate::look::{Look, Phase};
use crate::provider::Session;

const FRESH: Duration = Duration::from_secs(5);

/// One reading serves all of a look's namespaces, since there may be thousands, each with hundreds of kinds.
pub(crate) struct Newcomers {
    good_until: Instant,
    by_namespace: HashMap<String, Key>,
}

impl Newcomers {
    /// After a reading that began then. A slow one is trusted for as long as it took, or reading would crowd out all else.
    pub fn none(began: Instant) -> Self {
        Self { good_until: Instant::now() + FRESH.max(began.elapsed()), by_namespace: HashMap::new() }
    }

    /// Something in the namespace that `look` has not judged, or that is now to be kept.
    pub async fn find(session: &Session, look: &Look, namespace: &str) -> Result<Option<Key>, Fault> {
        let mut newcomers = look.newcomers.lock().await;
        if Instant::now() > newcomers.good_until {
            *newcomers = Self::read(session, look).await?;
        }
        Ok(newcomers.by_namespace.get(namespace).cloned())
    }

    async fn read(session: &Session, look: &Look) -> Result<Self, Fault> {
        let (began, items) = (Instant::now(), &look.findings.items);
        let due = (0..items.len()).filter(|&at| items[at].status == Status::Due && look.is(at, Phase::Untouched));
        let namespaces = due.map(|at| look.object(at)).filter(|it| it.kind.is("", "Namespace"));
        let namespaces: HashSet<String> = namespaces.map(|it| it.name.to_string()).collect();
        let contents = read_contents(&session.client, &session.options.policy, &look.world, &namespaces).await?;
        let inside = look.world.objects.iter().filter(|it| namespaces.contains(&*it.namespace));
        let judged: HashSet<&str> = inside.map(|it| &*it.uid).collect();
        let new = contents
            .iter()
            .filter(|it| it.fact(facts::KEEP).is_some() || !(judged.contains(&*it.uid) || is_furniture(it)));
        Ok(Self { by_namespace: new.map(|it| (it.namespace.to_string(), it.key())).collect(), ..Self::none(began) })
    }
}
