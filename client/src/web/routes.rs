//! What is served at each path, and the checks and headers that all of it gets.

use std::sync::Arc;

use axum::extract::{Request, State, WebSocketUpgrade};
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::http::{StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};

use super::door::Door;
use super::listener::Slot;
use super::origins::Origins;
use super::{assets, pipe};

/// The page runs its own scripts alone, turns no text into markup, and reaches no other host.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types workers";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    // A browser would otherwise look up the host of each link that a model writes.
    ("x-dns-prefetch-control", "off"),
];

type Refusal = (StatusCode, &'static str);

pub fn router(origins: Origins, door: Door) -> Router {
    Router::new()
        .route("/socket", get(socket))
        .fallback(get(asset))
        .layer(middleware::from_fn_with_state(Arc::new(origins), guard))
        .with_state(Arc::new(door))
}

async fn guard(State(origins): State<Arc<Origins>>, request: Request, next: Next) -> Response {
    let mut response = match check(request.headers(), &origins) {
        Ok(()) => next.run(request).await,
        Err(refusal) => ([(header::CONNECTION, "close")], refusal).into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(HeaderName::from_static(name), HeaderValue::from_static(value));
    }
    response
}

fn check(headers: &HeaderMap, origins: &Origins) -> Result<(), Refusal> {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    if !text(header::HOST).is_some_and(|host| origins.has_host(host)) {
        let advice = "snaga does not serve under this name. If it is your tunnel's, give it with --tunnel.\n";
        return Err((StatusCode::FORBIDDEN, advice));
    }
    // A browser names no origin when it loads a page, and always does when it opens a socket.
    let is_own_page = match text(header::ORIGIN) {
        Some(origin) => origins.has_origin(origin),
        None => !headers.contains_key(header::UPGRADE),
    };
    if !is_own_page {
        return Err((StatusCode::FORBIDDEN, "snaga answers no page but its own.\n"));
    }
    let has_length = text(header::CONTENT_LENGTH).is_some_and(|length| length != "0");
    if has_length || headers.contains_key(header::TRANSFER_ENCODING) {
        return Err((StatusCode::PAYLOAD_TOO_LARGE, "No request to snaga has a body.\n"));
    }
    Ok(())
}

async fn socket(
    State(door): State<Arc<Door>>,
    Extension(slot): Extension<Slot>,
    upgrade: WebSocketUpgrade,
) -> Response {
    let upgrade = upgrade
        .read_buffer_size(pipe::BUFFER_BYTES)
        .max_frame_size(pipe::MESSAGE_BYTES)
        .max_message_size(pipe::MESSAGE_BYTES);
    upgrade.on_upgrade(move |socket| async move {
        door.receive(socket).await;
        drop(slot);
    })
}

async fn asset(uri: Uri, headers: HeaderMap) -> Response {
    match assets::at(uri.path()) {
        Some(asset) => asset.respond(&headers),
        None => (StatusCode::NOT_FOUND, "There is nothing at this address.\n").into_response(),
    }
}
