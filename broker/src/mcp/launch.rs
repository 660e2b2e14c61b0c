//! The way to one server: a program on standard input and output, or streamable HTTP.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::RoleClient;
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use tokio::task::spawn_blocking;

use super::failure::{self, Unauthorized};
use super::handler::Handler;
use super::oauth::Tokens;
use super::stderr::StderrTail;
use crate::git::project;
use crate::model::http_builder;
use crate::settings::{Environment, McpLogin, McpServerConfig, Settings};
use crate::{files, text};

const LONGEST_MESSAGE: usize = 16 << 20;

pub type Service = RunningService<RoleClient, Handler>;

/// All that it takes to start one server.
pub struct Launch {
    name: String,
    /// Its variables are filled in.
    pub config: McpServerConfig,
    address: Option<Url>,
    login: Option<McpLogin>,
    logins_file: PathBuf,
    /// This is the session's folder.
    pub folder: PathBuf,
    /// This is the session's environment without the models' keys.
    environment: Environment,
    pub patience: Duration,
}

impl Launch {
    pub fn new(
        name: &str,
        config: &McpServerConfig,
        settings: &Settings,
        folder: &Path,
        environment: &Environment,
    ) -> Result<Self> {
        // Entries that were written for Claude Code find the project by this.
        let root = config.base.as_deref().unwrap_or_else(|| project::root(folder));
        let environment = environment.clone().with("CLAUDE_PROJECT_DIR", root);
        Ok(Self {
            name: name.to_owned(),
            config: config.clone().expanded(&environment)?,
            address: config.address(&environment)?,
            login: config.login(&settings.logins, &environment).cloned(),
            logins_file: settings.logins.file.clone(),
            folder: folder.to_owned(),
            environment: environment.without_keys(settings),
            patience: config.startup_timeout.unwrap_or(settings.mcp_timeout).0,
        })
    }

    /// Returns the tokens of the stored login, if the server is to get them.
    pub async fn tokens(&self) -> Result<Option<Tokens>> {
        let Some((address, login)) = self.address.as_ref().zip(self.login.as_ref()) else { return Ok(None) };
        if self.has_own_authorization() {
            return Ok(None);
        }
        let http = self.http_client(address).await?;
        Tokens::open(address, login, &self.logins_file, http, &self.environment).await.map(Some)
    }

    pub async fn open(
        &self,
        handler: Handler,
        lifecycle: ClientLifecycleMode,
        tokens: Option<&Tokens>,
        stderr: &mut StderrTail,
    ) -> Result<Service> {
        let served = match (&self.config.command, &self.address, tokens) {
            (Some(program), None, _) => {
                handler.serve_with_lifecycle(self.spawn(program, stderr)?, lifecycle).await
            }
            (None, Some(address), Some(tokens)) => {
                tokens.renew_if_due().await?;
                let transport =
                    StreamableHttpClientTransport::with_client(tokens.client(), self.target(address)?);
                handler.serve_with_lifecycle(transport, lifecycle).await
            }
            (None, Some(address), None) => {
                let http = self.http_client(address).await?;
                let transport = StreamableHttpClientTransport::with_client(http, self.target(address)?);
                handler.serve_with_lifecycle(transport, lifecycle).await
            }
            _ => bail!("it needs either a command or a url"),
        };
        served.map_err(failure::of_start)
    }

    /// Says what to do about a server that wants a token. Any other error stays as it is.
    pub fn with_advice(&self, error: anyhow::Error) -> anyhow::Error {
        if !error.is::<Unauthorized>() {
            error
        } else if self.has_own_authorization() {
            anyhow!("it refuses the Authorization header that its entry gives it")
        } else {
            anyhow!("it needs a login; run `snaga login --mcp {}`", text::shell_word(&self.name))
        }
    }

    fn has_own_authorization(&self) -> bool {
        self.config.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"))
    }

    fn spawn(&self, program: &str, stderr: &mut StderrTail) -> Result<TokioChildProcess> {
        let home = Path::new(self.environment.get("HOME").unwrap_or("~"));
        let base = self.config.base.as_ref().unwrap_or(&self.folder);
        let cwd = self.config.cwd.as_ref().map_or(base.clone(), |cwd| base.join(files::with_home(cwd, home)));
        ensure!(cwd.is_dir(), "there is no folder {} to run it in", cwd.display());
        let mut path = files::with_home(program, home);
        if program.contains('/') {
            path = Some(cwd.join(&path)).filter(|in_cwd| in_cwd.exists()).unwrap_or_else(|| base.join(&path));
        }

        let mut command = tokio::process::Command::new(path);
        command.args(&self.config.args).current_dir(&cwd).kill_on_drop(true);
        self.environment.hand_down(command.as_std_mut());
        command.env_clear().envs(self.environment.iter()).env("PWD", &cwd).envs(&self.config.env);
        let (child, pipe) = TokioChildProcess::builder(command)
            .stderr(Stdio::piped())
            .max_line_length(LONGEST_MESSAGE)
            .process_tree_cleanup(true)
            .spawn()
            .with_context(|| format!("cannot run {program}"))?;
        *stderr = pipe.map(StderrTail::follow).unwrap_or_default();
        Ok(child)
    }

    async fn http_client(&self, address: &Url) -> Result<reqwest::Client> {
        let builder = http_builder(address, None, &self.environment)?;
        // Building a client may load the system's certificates.
        Ok(spawn_blocking(|| builder.build()).await??)
    }

    fn target(&self, address: &Url) -> Result<StreamableHttpClientTransportConfig> {
        let mut headers = HashMap::new();
        for (name, value) in &self.config.headers {
            let header = name.parse::<HeaderName>().ok().zip(value.parse::<HeaderValue>().ok());
            headers.extend([header.with_context(|| format!("its header `{name}` is not valid in HTTP"))?]);
        }
        Ok(StreamableHttpClientTransportConfig::with_uri(address.as_str()).custom_headers(headers))
    }
}
