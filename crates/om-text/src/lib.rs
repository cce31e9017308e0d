//! Clipping, masking and failure lines for untrusted text.
