//! `destroy cluster`, as `openshift-install` spells it.

use super::Context;
use crate::args::Installer;
use crate::failure::Failure;

const QUOTA: &str = "OPENSHIFT_INSTALL_REPORT_QUOTA_FOOTPRINT";

impl Context<'_> {
    /// The installer then deletes its assets. They stay here, since `verify` and a second run need metadata.json.
    pub(super) async fn destroy_cluster(&mut self, installer: Installer) -> Result<u8, Failure> {
        let Installer { mut common, yes, .. } = installer;
        let target = &mut common.target;
        if target.metadata.is_none() && target.cluster.is_none() {
            target.dir.get_or_insert_with(|| ".".into());
        }
        if std::env::var_os(QUOTA).is_some_and(|value| value == "true") {
            self.terminal.log(format!("note: {QUOTA} has no effect: --output json lists what was deleted"));
        }
        let exit = self.destroy(&common, None, false, yes).await?;
        if let Some(dir) = common.target.dir.filter(|_| exit == 0 && !self.terminal.quiet) {
            self.terminal.log(format!(
                "note: the installer's files in {} are left as they are; give the next `create cluster` a fresh folder",
                std::path::absolute(&dir).unwrap_or(dir).display()
            ));
        }
        Ok(exit)
    }
}
