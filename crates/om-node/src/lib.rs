//! The Node and Bun exports of Throughline.
