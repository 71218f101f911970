//! Packs the binary's relocations where the C library can load them. Unpacked, they are 8 MB of every run's memory.

use std::env;
use std::process::Command;

/// The first glibc that loads packed relocations.
const OLDEST_GLIBC: (u32, u32) = (2, 36);

fn host_glibc() -> Option<(u32, u32)> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let mut numbers = text.trim().strip_prefix("glibc ")?.split('.').map(|number| number.parse().ok());
    Some((numbers.next()??, numbers.next()??))
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Of another machine's C library nothing is known.
    let native =
        env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu") && env::var("HOST") == Ok(target));
    if native && host_glibc().is_some_and(|version| version >= OLDEST_GLIBC) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}
