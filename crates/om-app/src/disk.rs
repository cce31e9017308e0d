//! The project's files, for the summary to check its excerpts against.

use std::fs::{self, File};
use std::io::Read;

/// A larger file is generated or is data, and would make a compaction slow.
const MOST_BYTES: u64 = 1 << 20;

/// The local file system.
#[derive(Debug)]
pub(crate) struct LocalDisk;

impl om_engine::Disk for LocalDisk {
    fn text(&self, path: &str) -> Option<String> {
        // Opening a pipe or a device could block for ever.
        fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= MOST_BYTES)?;
        let mut text = String::new();
        File::open(path).ok()?.take(MOST_BYTES).read_to_string(&mut text).ok()?;
        Some(text)
    }
}
