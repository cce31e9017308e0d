//! Shapes tool results once, as they arrive.
