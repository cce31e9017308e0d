//! Shapes tool results once, as they arrive.

mod config;

pub use config::{
    Cleanup, CodeFilter, Config, Deduplication, ErrorPurge, ShortCircuit, Strategies, Truncation,
};
