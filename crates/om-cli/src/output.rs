use anyhow::Result;
use serde::Serialize;

use crate::terminal;

/// What a command prints, and how it ends.
pub struct Output {
    pub text: String,
    pub exit: Exit,
}

#[derive(Clone, Copy)]
pub enum Exit {
    Success = 0,
    Failure = 1,
    /// A mistake on the command line; clap uses the same code.
    Usage = 2,
    /// There is a result, but it leaves out some files.
    Partial = 3,
}

impl Output {
    pub fn text(text: String) -> Self {
        Self { text, exit: Exit::Success }
    }

    pub fn json(value: &impl Serialize) -> Result<Self> {
        Ok(Self::text(terminal::terminal_safe_json(&serde_json::to_string(value)?)))
    }
}
