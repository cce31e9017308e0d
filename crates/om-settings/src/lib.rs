//! Throughline's settings: defaults, ranges and precedence.
