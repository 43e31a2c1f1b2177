//! `sigpath explore`.

use anyhow::{Context, Result};
use sigpath_explore::Server;

/// Opens a page for drawing paths and watching their signatures
#[derive(clap::Args)]
pub(crate) struct Explore {
    /// The port to serve on, for this machine alone [default: any that is free]
    #[arg(long)]
    port: Option<u16>,
    /// Prints the page's address without opening it
    #[arg(long)]
    no_browser: bool,
}

impl Explore {
    pub(crate) fn run(&self) -> Result<()> {
        let port = self.port.unwrap_or(0);
        let server = Server::bind(port).with_context(|| format!("cannot serve on port {port}"))?;
        println!("{}", server.url());
        eprintln!("The explorer is at that address. Press Ctrl-C to stop it.");
        if !self.no_browser && open::that_detached(server.url()).is_err() {
            eprintln!("No browser could be started, so open it yourself.");
        }
        Ok(server.run()?)
    }
}
