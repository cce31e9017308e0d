//! Clipping, masking and failure lines for text that nobody vouches for.
//!
//! A tool can print anything: megabytes on one line, escape codes, an API key. Each function here
//! makes such text fit one place. [`clip`], [`one_line`], [`excerpt`] and [`fit`] bound it,
//! [`printable`] and [`fenced`] keep it from acting on a terminal or a prompt, and [`mask_secrets`]
//! hides keys. Mask first: half a key no longer has a key's shape.
//!
//! Keeping a head and a tail is the usual way to shorten output, and it hides the panic on line 200
//! of 400. An excerpt keeps the lines that [`is_failure_line`] too.
//!
//! ```
//! let noise = "test passes ... ok\n".repeat(200);
//! let log = format!("{noise}thread 'main' panicked at src/lib.rs:7:5:\n{noise}");
//!
//! let short = om_text::excerpt(&log, 300);
//! assert!(short.len() <= 300 && short.contains("panicked at src/lib.rs:7:5"));
//! assert_eq!(om_text::mask_secrets("postgres://app:hunter2@db/main"), "postgres://app:[masked]@db/main");
//! ```

mod budget;
mod clip;
mod display;
mod excerpt;
mod failure;
mod id;
mod loops;
mod pattern;
mod quote;
mod runs;
mod secrets;
mod timing;

pub use budget::shrink_until_fits;
pub use clip::{clip, one_line};
pub use display::{fenced, printable, without_escapes};
pub use excerpt::{MOST_BYTES_PER_TOKEN, excerpt, fit};
pub use failure::{JUDGED_BYTES, first_failure, is_failure_line};
pub use id::bare_id;
pub use loops::{fold_loops, without_loops};
pub use pattern::Pattern;
pub use quote::{echo, gist, masked};
pub use runs::without_runs;
pub use secrets::{find_secrets, mask_secrets};
pub use timing::without_timing;

/// Compiles the patterns, which takes a few milliseconds, on the calling thread. Call it from a
/// spare one, so that the first real use does not pay.
pub fn preload() {
    display::ESCAPE.preload();
    failure::preload();
    secrets::preload();
}
