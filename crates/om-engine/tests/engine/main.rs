//! The engine as a host drives it, against a provider and a clock that the tests own.

mod carried;
mod compaction;
mod memory;
mod rig;
mod savings;
mod simulation;
mod soak;
mod summary;
mod thrift;
mod triggers;
mod workers;
mod working_set;
