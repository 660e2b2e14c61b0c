//! The page's files. They are built from `web/` and committed, so that building snaga needs no Node.

use std::hash::{DefaultHasher, Hasher};
use std::io::Read;
use std::sync::{LazyLock, OnceLock};

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use flate2::Compression;
use flate2::read::GzEncoder;

pub struct Asset {
    name: &'static str,
    media_type: &'static str,
    bytes: &'static [u8],
    gzipped: OnceLock<Option<Vec<u8>>>,
}

macro_rules! asset {
    ($folder:literal, $name:literal, $media_type:expr) => {
        Asset {
            name: $name,
            media_type: $media_type,
            bytes: include_bytes!(concat!("../../../web/", $folder, "/", $name)),
            gzipped: OnceLock::new(),
        }
    };
}

const INDEX: &str = "index.html";
const SCRIPT: &str = "text/javascript; charset=utf-8";

static ASSETS: [Asset; 9] = [
    asset!("static", "index.html", "text/html; charset=utf-8"),
    asset!("static", "icon.png", "image/png"),
    asset!("static", "icon.svg", "image/svg+xml"),
    asset!("static", "manifest.json", "application/manifest+json"),
    asset!("dist", "app.css", "text/css; charset=utf-8"),
    asset!("dist", "app.js", SCRIPT),
    asset!("dist", "highlighter.js", SCRIPT),
    asset!("dist", "service.js", SCRIPT),
    asset!("dist", "licences.txt", "text/plain; charset=utf-8"),
];

/// This changes whenever any of the files does.
pub static EDITION: LazyLock<String> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    ASSETS.iter().for_each(|asset| hasher.write(asset.bytes));
    format!("{:x}", hasher.finish())
});

pub fn at(path: &str) -> Option<&'static Asset> {
    let is_a_view = path == "/" || path.starts_with("/session/");
    let name = if is_a_view { INDEX } else { path.strip_prefix('/')? };
    ASSETS.iter().find(|asset| asset.name == name)
}

impl Asset {
    pub fn respond(&'static self, request: &HeaderMap) -> Response {
        let mentions = |name, word: &str| {
            request.get(name).and_then(|value| value.to_str().ok()).is_some_and(|value| value.contains(word))
        };
        let tag = format!("W/\"{}\"", *EDITION);
        let headers = [
            (header::CONTENT_TYPE, self.media_type),
            (header::CACHE_CONTROL, "no-cache"),
            (header::VARY, "accept-encoding"),
            (header::ETAG, &tag),
        ];
        if mentions(header::IF_NONE_MATCH, &tag) {
            (StatusCode::NOT_MODIFIED, headers).into_response()
        } else if mentions(header::ACCEPT_ENCODING, "gzip")
            && let Some(gzipped) = self.gzipped()
        {
            (headers, [(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"))], gzipped).into_response()
        } else {
            (headers, self.bytes).into_response()
        }
    }

    fn gzipped(&self) -> Option<&[u8]> {
        let compress = || {
            let mut gzipped = Vec::new();
            GzEncoder::new(self.bytes, Compression::default()).read_to_end(&mut gzipped).ok()?;
            Some(gzipped)
        };
        self.gzipped.get_or_init(compress).as_deref()
    }
}
