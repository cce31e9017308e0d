//! The three workers against a scripted model, with the clock in the test's hands.

mod answers;
mod failures;
mod forks;
mod limits;
mod requests;
mod scheduler;
mod support;
