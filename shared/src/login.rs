//! Storing a key or a sign-in with the broker.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The failure that a session meets without any model begins so. A client can then offer the login.
pub const NO_MODEL: &str = "no model is set up";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum LoginAction {
    /// The providers that one can log in to.
    List {},
    /// Without a provider, the key's own prefix must tell whose it is.
    Key {
        #[serde(default)]
        provider: Option<String>,
        key: Secret,
        /// The answer to the provider's `question`.
        #[serde(default)]
        address: Option<String>,
    },
    /// Begins a sign-in with ChatGPT that ends at this port of the client's machine. The answer is the
    /// address to open in a browser.
    Begin {
        port: u16,
    },
    /// Ends the sign-in with the query of the address that the browser was sent back to.
    Finish {
        query: Secret,
    },
    /// Without a provider, it means the only one that is stored.
    Logout {
        #[serde(default)]
        provider: Option<String>,
    },
    Mcp(McpLoginAction),
}

/// `server` is the name that a session in `folder` has for an MCP server, or its URL.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum McpLoginAction {
    /// The answer is the address to open in a browser. Its `redirect_uri` leads to this port of the client's
    /// machine, unless the server's settings name another.
    Begin {
        server: String,
        folder: String,
        port: u16,
    },
    /// Ends the sign-in with the query of the address that the browser was sent back to.
    Finish {
        query: Secret,
    },
    Logout {
        server: String,
        folder: String,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LoginChoice {
    pub provider: String,
    pub about: String,
    /// It takes a sign-in in a browser, and not a key.
    pub signs_in: bool,
    pub is_stored: bool,
    /// What a person must say besides the key, since the environment does not.
    pub question: Option<String>,
}

/// Text that no log may show.
#[derive(Clone, Serialize, Deserialize)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[a secret]")
    }
}
