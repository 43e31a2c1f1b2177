//! The sigpath explorer: a page for drawing paths and watching their signatures.
//!
//! The page does no signature arithmetic. All that it asks goes through [`respond`], which knows
//! nothing of HTTP and the server.

mod api;
#[cfg(feature = "server")]
mod server;

pub use api::{MAX_REQUEST_BYTES, respond};
#[cfg(feature = "server")]
pub use server::Server;
