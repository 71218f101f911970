//! The ledger: evidence written ahead of every deletion, and an audit log of every write.
//!
//! One file of JSON lines for each cluster, readable by its owner alone. Runs only ever append to it, whole lines at a
//! time and under a lock, so two may share it.
//!
//! # Caveats
//! No run depends on it. One that cannot be read or written costs a warning, never the run. A damaged line costs
//! only that line.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write as _};
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::hash::stable_hash;
use crate::memory::{Cause, Remembered};
use crate::{Action, Identity, Key, Target};

const FORMAT_VERSION: u32 = 1;
const SIZE_LIMIT: u64 = 256 << 20;
const LINE_LIMIT: u64 = 1 << 20;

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

/// What reading a ledger gave.
#[derive(Default)]
struct Reading {
    past: Past,
    /// Where the damaged lines are, in bytes. Neighbours share a range.
    damage: Vec<Range<u64>>,
    /// The number of the first of them.
    first_damaged: u64,
    /// Its start was past the size limit, and was not read.
    partial: bool,
    /// The format version, if it is newer than this release's.
    newer: Option<u64>,
}

impl Ledger {
    /// Reads the cluster's ledger in `folder`, if there is one. Damaged lines are set aside.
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
        let reading = match read(path, SIZE_LIMIT) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            reading => reading?,
        };
        if let Some(version) = reading.newer {
            self.give_up(&format!("has format version {version}, from a newer decom"));
            return Ok(());
        }
        self.past = reading.past;
        if reading.partial {
            self.warnings.push(format!(
                "the ledger {} is too large, so only its last {} MiB are used; move it away once the cluster is gone",
                path.display(),
                SIZE_LIMIT >> 20
            ));
        } else if !reading.damage.is_empty() {
            let aside = path.with_extension(format!("damaged-{}", self.run));
            let repair = match remove_damage(path, &reading.damage, &aside) {
                Ok(()) => format!("the damaged file is kept as {}", aside.display()),
                Err(error) => format!("{} could not be repaired: {error}", path.display()),
            };
            let line = reading.first_damaged;
            self.warnings
                .push(format!("the ledger is damaged, first at line {line}; its good lines are used, and {repair}"));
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
    format!("{}~{:016x}", &spelt[..100], stable_hash(part))
}

/// The folder is locked, not the file, because a damaged file is replaced. Every holder soon lets go,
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
    let mut file = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)?;
    let whole = file.metadata()?.len();
    // A run that was killed, or a power cut, may have left half a line.
    let mut last = [b'\n'];
    if let Some(at) = whole.checked_sub(1) {
        file.read_exact_at(&mut last, at)?;
    }
    let line_break: &[u8] = if last == [b'\n'] { b"" } else { b"\n" };
    if let Err(error) = file.write_all(line_break).and_then(|()| file.write_all(lines)) {
        // A full disk must not leave half a line.
        file.set_len(whole)?;
        return Err(error);
    }
    file.sync_data()
}

/// Copies the file to `aside`, and replaces it with its good lines. The folder must be locked.
fn remove_damage(path: &Path, damage: &[Range<u64>], aside: &Path) -> io::Result<()> {
    let mut old = File::open(path)?;
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    for range in damage {
        let good = range.start.saturating_sub(old.stream_position()?);
        io::copy(&mut (&old).take(good), &mut new)?;
        old.seek(SeekFrom::Start(range.end))?;
    }
    io::copy(&mut old, &mut new)?;
    new.as_file().sync_data()?;
    fs::copy(path, aside)?;
    new.persist(path).map(drop).map_err(|error| error.error)
}

/// Reads the last `limit` bytes, one line at a time.
fn read(path: &Path, limit: u64) -> io::Result<Reading> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let (mut file, mut end) = (File::open(path)?, metadata.len().saturating_sub(limit));
    file.seek(SeekFrom::Start(end))?;
    let (mut reader, mut text) = (BufReader::new(file.take(limit)), Vec::new());
    let mut reading = Reading { partial: end > 0, ..Reading::default() };
    for number in 1.. {
        text.clear();
        let start = end;
        end += reader.by_ref().take(LINE_LIMIT).read_until(b'\n', &mut text)? as u64;
        if end == start || reading.newer.is_some() {
            break;
        }
        let too_long = end - start == LINE_LIMIT && !text.ends_with(b"\n");
        if too_long {
            end += reader.skip_until(b'\n')? as u64;
        } else if reading.take_line(&text) {
            continue;
        }
        match reading.damage.last_mut() {
            Some(last) if last.end == start => last.end = end,
            Some(_) => reading.damage.push(start..end),
            None => {
                reading.first_damaged = number;
                reading.damage.push(start..end);
            }
        }
    }
    Ok(reading)
}

impl Reading {
    /// Returns whether the line is intact.
    fn take_line(&mut self, text: &[u8]) -> bool {
        let Ok(value) = serde_json::from_slice::<serde_json::Value>(text) else { return text.trim_ascii().is_empty() };
        let (past, event) = (&mut self.past, value["event"].as_str());
        if event == Some("start") {
            self.newer = value["format_version"].as_u64().filter(|&version| version > u64::from(FORMAT_VERSION));
            past.setbacks.clear();
        }
        past.ever_seen |= matches!(event, Some("evidence" | "write"));
        match Record::deserialize(&value) {
            Ok(Record::Evidence(was)) => drop(past.ours.insert(was.key.clone(), was)),
            Ok(Record::Disowned { key, stamp }) => drop(past.disowned.insert(key, stamp)),
            Ok(Record::GaveUp { key, cause }) => drop(past.setbacks.insert(key, cause)),
            // A later cluster of the same name owes nothing to this one.
            Ok(Record::End { clean: true, .. }) => past.ours.clear(),
            Ok(_) => {}
            // A later release may add events, actions and reasons. These two have none of them.
            Err(_) => return !matches!(event, None | Some("evidence" | "disowned")),
        }
        true
    }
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

    #[test]
    fn events_actions_reasons_and_fields_of_a_later_release_are_passed_over() {
        let later = [
            r#"{"at":"2030-01-01T00:00:00Z","run":"1","event":"paused","format_version":7}"#,
            r#"{"at":"2030-01-01T00:00:00Z","run":"1","event":"write","action":"archive","kind":"a","id":"1"}"#,
            r#"{"at":"2030-01-01T00:00:00Z","run":"1","event":"gave-up","kind":"a","id":"1","reason":"new","detail":""}"#,
            r#"{"at":"2030-01-01T00:00:00Z","run":"1","event":"disowned","kind":"a","id":"1","stamp":null,"more":[1]}"#,
        ];
        let content = format!("{SAMPLE}{}\n", later.join("\n"));
        let (folder, mut ledger) = open_with(content.as_bytes());
        assert_eq!(ledger.take_warnings(), [""; 0]);
        assert_eq!((ledger.past.ours.len(), ledger.past.disowned.len(), ledger.past.setbacks.len()), (6, 2, 1));
        assert_eq!(files(folder.path()), [content.into_bytes()]);
    }

    #[test]
    fn a_line_that_another_run_tears_does_not_take_the_next_one_along() {
        let (folder, mut ledger) = open_with(SAMPLE.as_bytes());
        fs::write(ledger.path().unwrap(), format!("{SAMPLE}{{\"at\":")).unwrap();
        ledger.add(Record::Disowned { key: Key::new("subnet", "later"), stamp: None });
        ledger.flush();
        assert_eq!(open(folder.path()).past.disowned.len(), 2);
    }

    #[test]
    fn a_line_or_a_file_past_its_limit_costs_only_the_excess() {
        let (_folder, ledger) = open_with(format!("{}\n{SAMPLE}", "[".repeat(3 << 20)).as_bytes());
        assert_eq!(ledger.past.ours.len(), 6);
        let path = ledger.path().unwrap();
        assert_eq!(fs::read_to_string(path).unwrap(), SAMPLE);
        let reading = read(path, SAMPLE.len() as u64 - 5).unwrap();
        assert_eq!((reading.partial, reading.past.ours.len()), (true, 6));
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]
        #[test]
        fn a_damaged_line_costs_no_other_and_is_kept_aside(at in 0..=SAMPLE.lines().count(), junk in any::<Vec<u8>>()) {
            let damaged = [b"{\"at\":\x00", &junk[..], b"\x00\n"].concat();
            let mut lines: Vec<&[u8]> = SAMPLE.split_inclusive('\n').map(str::as_bytes).collect();
            lines.insert(at, &damaged);
            let content = lines.concat();
            let (folder, mut ledger) = open_with(&content);
            prop_assert!(ledger.take_warnings()[0].contains("damaged"));
            prop_assert_eq!((ledger.past.ours.len(), ledger.past.disowned.len()), (6, 1));
            prop_assert!(open(folder.path()).take_warnings().is_empty());
            prop_assert!(files(folder.path()).contains(&content));
        }
    }
}
