//! What `snaga login` has stored. The file lies in the data folder, which the fence hides from the agent.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{File, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use reqwest::Url;
use serde::{Deserialize, Serialize};
use snaga_shared::Timestamp;

use super::BaseUrl;
use super::provider::{Account, KeyHeader, Provider};
use crate::files;

const FILE_LIMIT: u64 = 1 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Logins {
    /// The latest comes first, and is the default.
    pub stored: Vec<Login>,
    /// OpenAI knows this installation by these two, which outlast a logout.
    pub host_id: Option<String>,
    pub client_id: Option<String>,
    /// The sign-ins to MCP servers go by the server's URL, so that a token is never sent to another.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub mcp: BTreeMap<String, McpLogin>,
    #[serde(skip)]
    pub file: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Login {
    pub provider: Provider,
    /// The key and the address of its server, under the names that they would have in an environment.
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sign_in: Option<SignIn>,
}

/// A sign-in with ChatGPT.
#[derive(Clone, Serialize, Deserialize)]
pub struct SignIn {
    pub issuer: String,
    pub api_url: String,
    pub client_id: String,
    pub email: Option<String>,
    pub access_token: String,
    pub expires: Timestamp,
    /// It is good for one use, which gives the next.
    pub refresh_token: String,
}

/// A sign-in to an MCP server.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct McpLogin {
    /// The server had this name when the user signed in.
    pub name: String,
    pub issuer: Option<String>,
    pub revocation_url: Option<String>,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub scopes: Vec<String>,
    pub access_token: String,
    /// The access token came at this second since 1970, and is good for `lifetime` seconds.
    pub received: Option<u64>,
    pub lifetime: Option<u64>,
    pub refresh_token: Option<String>,
}

impl fmt::Debug for Logins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.stored.iter().map(|login| login.provider)).finish()
    }
}

impl Logins {
    pub fn file_in(data_folder: &Path) -> PathBuf {
        data_folder.join("logins.json")
    }

    pub fn read(file: &Path) -> Result<Self> {
        let read = || match files::read_bytes(file, FILE_LIMIT) {
            // The parser's own message could quote a key.
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| {
                anyhow!("line {} is damaged; delete the file and log in again", error.line())
            }),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error.into()),
        };
        let logins = read().with_context(|| format!("cannot read {}", file.display()))?;
        Ok(Self { file: file.to_owned(), ..logins })
    }

    /// Replaces the file in one step, and returns once a power cut could no longer bring the old one back.
    pub fn write(&self) -> Result<()> {
        let write = || {
            let json = serde_json::to_vec_pretty(self)?;
            let next = files::replacement(&self.file, json.as_slice(), files::PRIVATE)?;
            next.as_file().set_permissions(Permissions::from_mode(files::PRIVATE))?;
            next.persist(&self.file)?;
            File::open(self.file.with_file_name(""))?.sync_all()?;
            anyhow::Ok(())
        };
        write().with_context(|| format!("cannot write {}", self.file.display()))
    }

    pub fn of(&self, provider: Provider) -> Option<&Login> {
        self.stored.iter().find(|login| login.provider == provider)
    }

    /// Yields every stored value under a name that says what it is, so that the keys among them get masked.
    pub fn secrets(&self) -> impl Iterator<Item = (&str, &str)> {
        let variables = self.stored.iter().flat_map(|login| &login.variables);
        let tokens = self.stored.iter().flat_map(|login| &login.sign_in).flat_map(|sign_in| {
            [
                ("CHATGPT_ACCESS_TOKEN", &*sign_in.access_token),
                ("CHATGPT_REFRESH_TOKEN", &*sign_in.refresh_token),
            ]
        });
        let of_servers = self.mcp.values().flat_map(|login| {
            [
                Some(("MCP_ACCESS_TOKEN", &*login.access_token)),
                login.refresh_token.as_deref().map(|token| ("MCP_REFRESH_TOKEN", token)),
                login.client_secret.as_deref().map(|secret| ("MCP_CLIENT_SECRET", secret)),
            ]
        });
        variables
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .chain(tokens)
            .chain(of_servers.flatten())
    }

    pub fn remove(&mut self, provider: Provider) -> Option<Login> {
        self.stored.extract_if(.., |login| login.provider == provider).last()
    }

    pub fn put_first(&mut self, login: Login) {
        self.remove(login.provider);
        self.stored.insert(0, login);
    }
}

impl Login {
    pub fn account(&self, model: &str) -> Result<Account> {
        let Some(sign_in) = &self.sign_in else {
            return self.provider.account(model, &|name| self.variables.get(name).cloned());
        };
        let url: Url = BaseUrl::try_from(sign_in.api_url.clone()).map_err(anyhow::Error::msg)?.0;
        Ok(Account {
            url,
            key: Some(sign_in.access_token.clone()),
            key_variable: "the sign-in",
            key_header: KeyHeader::Bearer,
            headers: BTreeMap::new(),
        })
    }
}
