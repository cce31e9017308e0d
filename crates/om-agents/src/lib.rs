//! The observer, reflector and dropper, on any model.
