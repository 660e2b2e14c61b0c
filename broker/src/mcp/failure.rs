//! Words the library's errors for people. Its own messages name Rust types, and quote URLs that may hold keys.

use anyhow::anyhow;
use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::transport::{AuthError, DynamicTransportError};

/// The server wants a token, or a better one.
#[derive(Debug, thiserror::Error)]
#[error("it needs a login")]
pub struct Unauthorized;

/// The server has closed its end, as it does by dying.
#[derive(Debug, thiserror::Error)]
#[error("it has ended")]
pub struct Ended;

pub fn of_start(error: ClientInitializeError) -> anyhow::Error {
    match error {
        ClientInitializeError::TransportError { error, .. } => of_transport(error),
        ClientInitializeError::ConnectionClosed(_) => Ended.into(),
        ClientInitializeError::JsonRpcError(error) => anyhow!("it refused to start: {}", error.message),
        other => anyhow!("{other}"),
    }
}

pub fn of_request(error: ServiceError) -> anyhow::Error {
    match error {
        ServiceError::TransportSend(error) => of_transport(error),
        ServiceError::TransportClosed => Ended.into(),
        ServiceError::McpError(error) => anyhow!("{}", error.message),
        other => anyhow!("{other}"),
    }
}

pub fn of_sign_in(error: AuthError) -> anyhow::Error {
    match error {
        AuthError::AuthorizationRequired => Unauthorized.into(),
        AuthError::DiscoveryRequestFailed { source, .. } => anyhow!("{source}"),
        other => anyhow!("{other}"),
    }
}

pub fn of_http(error: reqwest::Error) -> anyhow::Error {
    anyhow!("it cannot be reached: {}", anyhow::Error::from(error.without_url()).root_cause())
}

fn of_transport(DynamicTransportError { error, .. }: DynamicTransportError) -> anyhow::Error {
    // The only other transport is a pipe.
    let Ok(error) = error.downcast::<StreamableHttpError<reqwest::Error>>() else { return Ended.into() };
    match *error {
        StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_) => {
            Unauthorized.into()
        }
        StreamableHttpError::UnexpectedServerResponse(text) if text.starts_with("HTTP 401") => {
            Unauthorized.into()
        }
        StreamableHttpError::UnexpectedServerResponse(text) => anyhow!("it answered {text}"),
        StreamableHttpError::Auth(error) => of_sign_in(error),
        StreamableHttpError::Client(error) => of_http(error),
        other => anyhow!("{other}"),
    }
}
