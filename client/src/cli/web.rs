//! `snaga web`

use std::net::IpAddr;
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::Args;

use crate::link::Route;
use crate::web::{self, Options, Origin};

#[derive(Args)]
pub struct Web {
    /// Listen on this port; 0 takes any that is free [default: the last run's]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Answer to a tunnel's name or address too, and make links with the first (repeatable)
    #[arg(long = "tunnel", value_name = "NAME")]
    tunnels: Vec<Origin>,
    /// Listen on this address of the machine. Nothing is encrypted
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    listen: IpAddr,
    /// Replace your token, which shuts out each browser that has the old one
    #[arg(long)]
    new_token: bool,
}

pub async fn run(route: Route, folder: &Path, web: Web) -> Result<()> {
    let Web { port, tunnels, listen, new_token } = web;
    let Route::Own(paths) = route else {
        bail!("`snaga web` serves your own broker; run it as its owner, on its machine")
    };
    let folder = std::path::absolute(folder).context("cannot find the current folder")?;
    let folder = folder.to_string_lossy().into_owned();
    web::serve(paths, Options { listen, port, tunnels, new_token, folder }).await
}
