//! The requests of a sign-in. The MCP server says where they go, so their addresses are checked.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use reqwest::Url;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use rmcp::transport::{
    AuthorizationManager, OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use tokio::task::spawn_blocking;

use crate::mcp::failure;
use crate::model::http_builder;
use crate::settings::Environment;

const PATIENCE: Duration = Duration::from_secs(20);
const BODY_LIMIT: usize = 1 << 20;

pub struct OAuthHttp {
    /// This is the address of the MCP server, which the user has named.
    server: Url,
    environment: Environment,
}

impl OAuthHttp {
    pub fn new(server: &Url, environment: &Environment) -> Self {
        Self { server: server.clone(), environment: environment.clone() }
    }

    /// Returns a manager that has found the server's issuer, and that issuer's address for revoking tokens.
    pub async fn discover(self) -> Result<(AuthorizationManager, Option<String>)> {
        let server = self.server.clone();
        let mut manager = AuthorizationManager::new_with_oauth_http_client(server, Arc::new(self)).await?;
        let metadata = manager.resolve_metadata().await.map_err(failure::of_sign_in)?.metadata;
        let revocation_url =
            metadata.additional_fields.get("revocation_endpoint").and_then(|url| url.as_str());
        let revocation_url = revocation_url.map(str::to_owned);
        manager.set_metadata(metadata);
        Ok((manager, revocation_url))
    }

    /// It follows no redirect, since that could carry a code or a token to an address that was never checked.
    pub async fn send(&self, request: http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>> {
        let request = reqwest::Request::try_from(request)?;
        let url = request.url();
        let host = url.host_str().unwrap_or_default().to_owned();
        // A company's own issuer has a private address.
        let policy = OAuthAddressPolicy::new(&self.server).allowing_private_addresses();
        let is_as_safe = url.scheme() == "https" || self.server.scheme() == "http";
        ensure!(is_as_safe, "the server leads its sign-in to {host} without TLS");
        ensure!(policy.allows_url(url), "the server leads its sign-in to {host}, which is not allowed");

        let mut builder = http_builder(url, None, &self.environment)?.timeout(PATIENCE);
        if url.host() != self.server.host() {
            builder = builder.dns_resolver(Arc::new(CheckedResolver { host, policy }));
        }
        let client = spawn_blocking(|| builder.build()).await??;
        let mut response = client.execute(request).await.map_err(failure::of_http)?;

        let mut answer = http::Response::new(Vec::new());
        *answer.status_mut() = response.status();
        *answer.headers_mut() = response.headers().clone();
        while let Some(chunk) = response.chunk().await.map_err(failure::of_http)? {
            answer.body_mut().extend_from_slice(&chunk);
            ensure!(answer.body().len() <= BODY_LIMIT, "an answer in the sign-in has over 1 MiB");
        }
        Ok(answer)
    }
}

impl OAuthHttpClient for OAuthHttp {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async { Ok(self.send(request.request).await?) })
    }
}

/// Holds one host to the policy. Any other name that it is asked for is that of the user's proxy.
struct CheckedResolver {
    host: String,
    policy: OAuthAddressPolicy,
}

impl Resolve for CheckedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let policy = (name.as_str() == self.host).then_some(self.policy);
        Box::pin(async move {
            let mut addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            addresses.retain(|address| policy.is_none_or(|policy| policy.allows_resolved_ip(address.ip())));
            if addresses.is_empty() {
                return Err(format!("{} has no address that a sign-in may go to", name.as_str()).into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}
