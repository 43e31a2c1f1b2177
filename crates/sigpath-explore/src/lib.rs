//! The sigpath explorer: a page for drawing paths and watching their signatures.
//!
//! The page does no signature arithmetic. All that it asks goes through [`respond`], which knows
//! nothing of HTTP, so that a WebAssembly build could stand in for the [`Server`].

mod api;
mod server;

pub use api::{MAX_REQUEST_BYTES, respond};
pub use server::Server;
