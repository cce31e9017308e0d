//! Session files, read within limits.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use om_session::{FileError, Header, MAX_LINE_BYTES, SessionFile, Skipped};

use crate::terminal;

/// A session is held in memory whole, so a larger file, or one of more lines, is refused.
const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_LINES: usize = 2_000_000;
/// A file with no header or entry in this many lines is not a session, and is read no further.
const LINES_TO_RECOGNISE: usize = 1_000;
/// A session's header is within this many bytes of the start, even after oh-my-pi's title line.
const HEAD_BYTES: u64 = 16 << 10;
const BUFFER_BYTES: usize = 256 << 10;
/// Of one file's skipped lines, those that are named on the terminal.
const LINES_NAMED: usize = 5;
/// The most bytes of the message about one skipped line.
const MESSAGE_BYTES: usize = 300;

/// The session at `path`, with a warning for what was skipped.
pub fn session(path: &Path) -> Result<SessionFile> {
    let name = path.display().to_string();
    let session = text(path).and_then(|text| parse(&text)).context(name.clone())?;
    skipped(&name, &session.skipped).for_each(|line| terminal::warn(&line));
    Ok(session)
}

/// The text of a session file, or of standard input for `-`.
pub fn text(path: &Path) -> Result<String> {
    if path == Path::new("-") {
        return read_within_limits(io::stdin().lock());
    }
    let file = File::open(path)?;
    check_size(file.metadata()?.len())?;
    read_within_limits(BufReader::with_capacity(BUFFER_BYTES, file))
}

/// A session of either host.
pub fn parse(text: &str) -> Result<SessionFile> {
    let session = SessionFile::parse(text)?;
    Ok(SessionFile { branch: host_pi::with_originals(session.branch), ..session })
}

/// What a file says about itself, without reading it all.
pub fn header(path: &Path) -> Option<Header> {
    let mut head = Vec::new();
    File::open(path).ok()?.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
    Some(SessionFile::parse(&String::from_utf8_lossy(&head)).ok()?.header)
}

/// A message for each of the first lines that were skipped, and one for the rest.
pub fn skipped(name: &str, lines: &[Skipped]) -> impl Iterator<Item = String> {
    let rest = lines.len().checked_sub(LINES_NAMED).filter(|rest| *rest > 0);
    let named =
        lines.iter().take(LINES_NAMED).map(|line| om_text::one_line(&line.to_string(), MESSAGE_BYTES));
    named.chain(rest.map(|rest| format!("and {rest} more"))).map(move |message| format!("{name}: {message}"))
}

/// Reads all of `input`, and checks each limit on the way, since a pipe or a device has no size and may have
/// no end.
fn read_within_limits(mut input: impl BufRead) -> Result<String> {
    let mut bytes = Vec::new();
    let mut lines = 0;
    let mut line_start = 0;
    loop {
        let chunk = input.fill_buf()?;
        let size = chunk.len();
        let lines_before = lines;
        if size == 0 {
            // Invalid UTF-8 is replaced, so a half-written character spoils only its own line.
            return Ok(
                String::from_utf8(bytes).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into())
            );
        }
        let line_end = bytes.len() + memchr::memchr(b'\n', chunk).unwrap_or(size);
        ensure!(line_end - line_start <= MAX_LINE_BYTES, FileError::LineTooLong(lines + 1));
        lines += memchr::memchr_iter(b'\n', chunk).count();
        line_start = memchr::memrchr(b'\n', chunk).map_or(line_start, |at| bytes.len() + at + 1);
        ensure!(lines <= MAX_LINES, "longer than the limit of {MAX_LINES} lines");
        check_size((bytes.len() + size) as u64)?;
        if bytes.try_reserve(size).is_err() {
            bail!("out of memory at line {}, after {} MiB", lines + 1, bytes.len() >> 20);
        }
        bytes.extend_from_slice(chunk);
        input.consume(size);
        if lines_before < LINES_TO_RECOGNISE && lines >= LINES_TO_RECOGNISE {
            refuse_other_files(&bytes[..line_start])?;
        }
    }
}

fn check_size(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_FILE_BYTES, "larger than the limit of {} GiB", MAX_FILE_BYTES >> 30);
    Ok(())
}

/// Fails if `start`, the first lines of a file, shows that it is not a session.
fn refuse_other_files(start: &[u8]) -> Result<(), FileError> {
    let parse = |bytes: &[u8]| SessionFile::parse(&String::from_utf8_lossy(bytes)).map(drop);
    let head = &start[..start.len().min(HEAD_BYTES as usize)];
    // The short head is tried first, to spare parsing it all.
    match parse(head).or_else(|_| parse(start)) {
        // Only blank lines so far.
        Err(FileError::NotASession(None)) => Ok(()),
        verdict => verdict,
    }
}
