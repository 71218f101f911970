//! The ledger: evidence written ahead of every deletion, and an audit log of every write.
//!
//! One file of JSON lines for each cluster, readable by its owner alone. Runs only ever append to it, whole lines at a
//! time and under a lock, so two may share it.
//!
//! # Caveats
//! No run depends on it. One that cannot be read or written costs a warning, never the run.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write as _};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::memory::{Cause, Remembered};
use crate::{Action, Identity, Key, Target};

const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
struct Line {
    at: jiff::Timestamp,
    /// Tells apart runs whose lines interleave.
    run: String,
    #[serde(flatten)]
    record: Record,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub(crate) enum Record {
    Start {
        format_version: u32,
        #[serde(flatten)]
        identity: Identity,
        cluster: String,
    },
    Evidence(Remembered),
    /// It is about to lose our `shared` tag.
    Disowned {
        #[serde(flatten)]
        key: Key,
        stamp: Option<String>,
    },
    /// On disk before the call is sent.
    Write {
        action: Action,
        #[serde(flatten)]
        key: Key,
        other: Option<Key>,
    },
    Result {
        action: Action,
        #[serde(flatten)]
        key: Key,
        error: Option<String>,
    },
    GaveUp {
        #[serde(flatten)]
        key: Key,
        #[serde(flatten)]
        cause: Cause,
    },
    End {
        clean: bool,
        exit: u8,
    },
}

/// The default is a ledger that remembers nothing and writes nowhere.
#[derive(Debug, Default)]
pub struct Ledger {
    /// None once it is known that it cannot be written.
    path: Option<PathBuf>,
    run: String,
    unwritten: Vec<u8>,
    warnings: Vec<String>,
    pub(crate) past: Past,
}

/// What earlier runs left.
#[derive(Debug, Default)]
pub(crate) struct Past {
    /// Since the last clean end.
    pub ours: HashMap<Key, Remembered>,
    pub disowned: HashMap<Key, Option<String>>,
    /// Of the last run.
    pub setbacks: HashMap<Key, Cause>,
    pub ever_seen: bool,
}

enum Unusable {
    Damaged(String),
    Newer(u64),
    Io(io::Error),
}

impl From<io::Error> for Unusable {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl Ledger {
    /// Reads the cluster's ledger in `folder`, if there is one. A damaged one is set aside.
    pub fn open(folder: &Path, identity: &Identity, target: &Target) -> Self {
        let parts = [&identity.provider, &identity.account, &identity.region, &target.cluster];
        let name: Vec<String> = parts.into_iter().chain(&target.network).map(|part| file_safe(part)).collect();
        let path = folder.join(name.join("_") + ".jsonl");
        let run = format!("{:08x}", fastrand::u32(..));
        let mut ledger = Self { path: Some(path.clone()), run, ..Self::default() };
        if path.exists()
            && let Err(error) = ledger.load(&path, folder)
        {
            ledger.give_up(&format!("cannot be read ({error})"));
        }
        ledger
    }

    fn load(&mut self, path: &Path, folder: &Path) -> io::Result<()> {
        let _lock = lock(folder)?;
        match read(path) {
            Ok(past) => self.past = past,
            Err(Unusable::Io(error)) if error.kind() == io::ErrorKind::NotFound => {}
            Err(Unusable::Io(error)) => return Err(error),
            Err(Unusable::Newer(version)) => self.give_up(&format!("has format version {version}, from a newer decom")),
            Err(Unusable::Damaged(why)) => {
                let aside = path.with_extension(format!("damaged-{}", self.run));
                fs::rename(path, &aside)?;
                self.warnings.push(format!(
                    "the ledger is damaged ({why}); starting afresh, and keeping it as {}",
                    aside.display()
                ));
            }
        }
        Ok(())
    }

    /// Where it is written.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// What has gone wrong with it since the last call.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    pub(crate) fn start(&mut self, identity: &Identity, target: &Target) {
        self.add(Record::Start {
            format_version: FORMAT_VERSION,
            identity: identity.clone(),
            cluster: target.cluster.clone(),
        });
    }

    pub(crate) fn add(&mut self, record: Record) {
        if self.path.is_some()
            && let Ok(line) = serde_json::to_vec(&Line { at: jiff::Timestamp::now(), run: self.run.clone(), record })
        {
            self.unwritten.extend(line);
            self.unwritten.push(b'\n');
        }
    }

    /// Puts all that was added on disk.
    pub(crate) fn flush(&mut self) {
        let lines = std::mem::take(&mut self.unwritten);
        if let Some(Err(error)) = self.path.as_ref().filter(|_| !lines.is_empty()).map(|path| append(path, &lines)) {
            self.give_up(&format!("cannot be written ({error})"));
        }
    }

    fn give_up(&mut self, problem: &str) {
        if let Some(path) = self.path.take() {
            self.warnings.push(format!("the ledger {} {problem}; going on without it", path.display()));
        }
    }
}

/// Spells a name with safe characters, differently for different names, within a file name's length.
fn file_safe(part: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b".-".contains(&byte);
    let spelt: String =
        part.bytes().map(|b| if plain(b) { char::from(b).to_string() } else { format!("%{b:02x}") }).collect();
    if spelt.len() <= 120 {
        return spelt;
    }
    // FNV-1a, which unlike the standard hasher is the same in every release.
    let hash =
        part.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, b| (hash ^ u64::from(b)).wrapping_mul(0x100_0000_01b3));
    format!("{}~{hash:016x}", &spelt[..100])
}

/// The folder is locked, not the file, because a damaged file is renamed. Every holder lets go within milliseconds,
/// unless it is suspended; that must not hang this run.
fn lock(folder: &Path) -> io::Result<File> {
    let handle = File::open(folder)?;
    for _ in 0..500 {
        match handle.try_lock() {
            Err(fs::TryLockError::WouldBlock) => std::thread::sleep(std::time::Duration::from_millis(10)),
            // Some network file systems have no locks. Appending whole lines is the best that is left there.
            Ok(()) | Err(fs::TryLockError::Error(_)) => return Ok(handle),
        }
    }
    Err(io::Error::other("another run holds its lock"))
}

fn append(path: &Path, lines: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let _lock = lock(folder)?;
    let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    let whole = file.metadata()?.len();
    if let Err(error) = file.write_all(lines) {
        // A full disk must not leave half a line.
        file.set_len(whole)?;
        return Err(error);
    }
    file.sync_data()
}

fn read(path: &Path) -> Result<Past, Unusable> {
    let (mut past, mut reader, mut text) = (Past::default(), BufReader::new(File::open(path)?), Vec::new());
    for number in 1.. {
        text.clear();
        if reader.read_until(b'\n', &mut text)? == 0 {
            break;
        }
        let damaged = |why: &str| Unusable::Damaged(format!("line {number} {why}"));
        let value: serde_json::Value = serde_json::from_slice(&text).map_err(|_| damaged("is not JSON"))?;
        if let Some(version) = value["format_version"].as_u64().filter(|&version| version > u64::from(FORMAT_VERSION)) {
            return Err(Unusable::Newer(version));
        }
        if !text.ends_with(b"\n") {
            return Err(damaged("is cut off"));
        }
        match serde_json::from_value::<Line>(value).map_err(|_| damaged("is not a ledger entry"))?.record {
            Record::Start { .. } => past.setbacks.clear(),
            Record::Evidence(was) => {
                past.ever_seen = true;
                past.ours.insert(was.key.clone(), was);
            }
            Record::Disowned { key, stamp } => drop(past.disowned.insert(key, stamp)),
            Record::GaveUp { key, cause } => drop(past.setbacks.insert(key, cause)),
            // A later cluster of the same name owes nothing to this one.
            Record::End { clean: true, .. } => past.ours.clear(),
            Record::Write { .. } => past.ever_seen = true,
            Record::Result { .. } | Record::End { .. } => {}
        }
    }
    Ok(past)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use proptest::prelude::*;

    use super::*;

    const SAMPLE: &str = include_str!("../samples/ledger-v1.jsonl");

    fn open(folder: &Path) -> Ledger {
        Ledger::open(folder, &Identity::new("p", "1", "r", "me"), &Target::new("shop").unwrap())
    }

    fn open_with(content: &[u8]) -> (tempfile::TempDir, Ledger) {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("p_1_r_shop.jsonl"), content).unwrap();
        let ledger = open(folder.path());
        (folder, ledger)
    }

    fn files(folder: &Path) -> Vec<Vec<u8>> {
        fs::read_dir(folder).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap()).collect()
    }

    #[test]
    fn format_version_1_opens_whole() {
        for text in SAMPLE.lines() {
            let line: Line = serde_json::from_str(text).unwrap();
            assert_eq!(serde_json::to_value(line).unwrap(), serde_json::from_str::<serde_json::Value>(text).unwrap());
        }
        let (_folder, mut ledger) = open_with(SAMPLE.as_bytes());
        assert_eq!(ledger.take_warnings(), [""; 0]);
        // Its first run ended clean, which retired that run's evidence but not what it disowned.
        assert_eq!((ledger.past.ours.len(), ledger.past.disowned.len(), ledger.past.setbacks.len()), (6, 1, 1));
    }

    #[test]
    fn only_its_owner_can_read_it() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("decom");
        let mut ledger = open(&folder);
        ledger.add(Record::End { clean: true, exit: 0 });
        ledger.flush();
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&folder), mode(ledger.path().unwrap())), (0o700, 0o600));
    }

    #[test]
    fn a_newer_format_is_left_as_it_is() {
        let newer = SAMPLE.replace("\"format_version\":1", "\"format_version\":2");
        let (folder, mut ledger) = open_with(newer.as_bytes());
        ledger.add(Record::End { clean: true, exit: 0 });
        ledger.flush();
        assert!(ledger.take_warnings()[0].contains("newer decom"));
        assert_eq!(files(folder.path()), [newer.into_bytes()]);
    }

    #[test]
    fn a_folder_that_cannot_be_made_costs_one_warning() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut ledger = open(&file.path().join("decom"));
        for _ in 0..2 {
            ledger.add(Record::End { clean: true, exit: 0 });
            ledger.flush();
        }
        assert_eq!(ledger.take_warnings().len(), 1);
    }

    #[test]
    fn names_cannot_leave_the_folder_or_collide() {
        assert_eq!(file_safe("../A_b"), "..%2f%41%5fb");
        assert_ne!(file_safe(&"a".repeat(200)), file_safe(&"a".repeat(201)));
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]
        #[test]
        fn damage_gives_a_warning_and_a_fresh_start_and_is_kept(cut in 0..SAMPLE.len(), junk in any::<Vec<u8>>()) {
            let content = [&SAMPLE.as_bytes()[..cut], b"\x00", &junk].concat();
            let (folder, mut ledger) = open_with(&content);
            prop_assert!(ledger.take_warnings()[0].contains("damaged"));
            prop_assert!(ledger.past.ours.is_empty() && !ledger.path().unwrap().exists());
            prop_assert_eq!(files(folder.path()), [content]);
        }
    }
}
