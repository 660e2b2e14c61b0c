//! `snaga login --mcp` and `snaga logout --mcp`

use anyhow::Result;
use percent_encoding::percent_decode_str;
use snaga_shared::{LoginAction, McpLoginAction};

use super::{ask, browser};
use crate::cli::client::Client;
use crate::cli::stdio;

pub async fn sign_in(mut client: Client, server: String) -> Result<()> {
    let mut listener = browser::listen(0).await?;
    let port = listener.local_addr()?.port();
    let begin = McpLoginAction::Begin { server, folder: client.folder()?, port };
    let address = ask(&mut client.link, LoginAction::Mcp(begin)).await?;
    if let Some(fixed) = port_of_return(&address).filter(|fixed| *fixed != port) {
        listener = browser::listen(fixed).await?;
    }
    let query = browser::visit("Sign in", &address, &listener).await?;
    stdio::say(&ask(&mut client.link, LoginAction::Mcp(McpLoginAction::Finish { query })).await?)
}

pub async fn sign_out(mut client: Client, server: String) -> Result<()> {
    let logout = McpLoginAction::Logout { server, folder: client.folder()? };
    stdio::say(&ask(&mut client.link, LoginAction::Mcp(logout)).await?)
}

/// Returns the port to which the sign-in at `address` sends the browser back.
fn port_of_return(address: &str) -> Option<u16> {
    let way_back = address.rsplit(['?', '&']).find_map(|field| field.strip_prefix("redirect_uri="))?;
    let way_back = percent_decode_str(way_back).decode_utf8_lossy();
    way_back.rsplit_once(':')?.1.split('/').next()?.parse().ok()
}
