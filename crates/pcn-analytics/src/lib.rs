//! Throughline's project folder and its SQLite store of savings.
