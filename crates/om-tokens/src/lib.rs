//! Token counts, and their calibration against what a provider reports.
//!
//! [`count`] runs one tokenizer (`o200k_base`) for every model. Most providers publish none, so a
//! tokenizer per model would still be a guess; instead [`Calibration`] learns the ratio between our
//! counts and the provider's from the usage that it reports. Characters ÷ 4, the usual shortcut, is
//! off by up to four times on CJK and base64.
//!
//! ```
//! use om_tokens::{Calibration, Tokens, count};
//!
//! assert_eq!(count("hello world"), Tokens(2));
//! let calibration = Calibration::from_totals(Tokens(100_000), Tokens(150_000));
//! assert!(calibration.to_provider(Tokens(1_000)) > Tokens(1_400));
//! ```

mod calibration;
mod counter;
mod tokens;

pub use calibration::Calibration;
pub use counter::{count, preload};
pub use tokens::Tokens;
