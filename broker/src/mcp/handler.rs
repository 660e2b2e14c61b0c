//! What snaga tells a server of itself, and how it answers the server's own requests.

#![expect(deprecated, reason = "the newest revision deprecates roots, and servers still ask for them")]

use std::path::Path;
use std::sync::Arc;

use reqwest::Url;
use rmcp::model::{
    ClientCapabilities, ClientConfig, Implementation, ListRootsResult, ProtocolVersion, Root,
    RootsCapabilities,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};
use snaga_shared::VERSION;
use tokio::sync::Notify;

#[derive(Clone)]
pub struct Handler {
    roots: ListRootsResult,
    pub tools_changed: Arc<Notify>,
}

impl Handler {
    /// The session's folder is the one root.
    pub fn new(folder: &Path) -> Self {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let root = Url::from_file_path(folder).map(|url| Root::new(url).with_name(name));
        Self { roots: ListRootsResult::new(Vec::from_iter(root)), tools_changed: Arc::default() }
    }

    pub fn roots(&self) -> Value {
        json!(self.roots)
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        capabilities.roots = Some(RootsCapabilities::default());
        let mut info = ClientConfig::new(capabilities, Implementation::new("snaga", VERSION));
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }

    async fn list_roots(&self, _: RequestContext<RoleClient>) -> Result<ListRootsResult, ErrorData> {
        Ok(self.roots.clone())
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }
}
