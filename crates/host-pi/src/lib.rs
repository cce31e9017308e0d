//! Throughline's adapter for Pi and oh-my-pi.
