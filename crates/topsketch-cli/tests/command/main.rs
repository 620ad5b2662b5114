//! The real binary, run as a user's shell runs it.

#![cfg(unix)]

mod distinct;
mod exact;
mod experiments;
mod fields;
mod formats;
mod inputs;
mod logs;
mod manual;
mod output;
mod overview;
mod packets;
mod parquet_files;
mod real_data;
mod redis;
mod rising;
mod saved;
mod saved_parts;
mod service;
mod support;
mod tables;
mod terminal;
mod top;
mod windows;
