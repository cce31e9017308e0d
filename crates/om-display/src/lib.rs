//! Throughline's status line, overlay and charts, as lines of text.
