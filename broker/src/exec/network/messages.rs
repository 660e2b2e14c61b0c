//! As much of HTTP/1 as a proxy needs that serves one request on each connection.
//!
//! A request is written anew from what was understood of it. So the next hop, which may be the user's own
//! proxy, cannot find a second request in it that was never judged.

use anyhow::{Context, Result, bail, ensure};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::text::grouped;

pub const HEAD_LIMIT: usize = 64 << 10;
const MOST_HEADERS: usize = 256;

/// These headers concern one hop, and go no further.
const HOP_BY_HOP: [&str; 7] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "upgrade",
];

pub struct RequestHead {
    pub method: String,
    pub target: String,
    pub headers: Headers,
    pub body: BodyLength,
    minor_version: u8,
}

pub struct ResponseHead {
    pub status: u16,
    reason: String,
    headers: Headers,
}

pub struct Headers(Vec<(String, Vec<u8>)>);

#[derive(Clone, Copy)]
pub enum BodyLength {
    Bytes(u64),
    Chunked,
}

impl RequestHead {
    pub async fn read(source: &mut (impl AsyncBufRead + Unpin)) -> Result<Self> {
        let bytes = read_head(source).await?;
        let mut headers = vec![httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        ensure!(request.parse(&bytes)?.is_complete(), "the request is empty");
        let headers = Headers::copy_of(request.headers);
        Ok(Self {
            method: request.method.unwrap_or_default().to_owned(),
            target: request.path.unwrap_or_default().to_owned(),
            minor_version: request.version.unwrap_or_default(),
            body: headers.body_length()?,
            headers,
        })
    }

    /// Returns the head for the next hop. A proxy's `login` goes with it.
    pub fn for_next_hop(&self, target: &str, host: &str, login: Option<&[u8]>) -> Vec<u8> {
        let mut head = format!("{} {target} HTTP/1.{}\r\n", self.method, self.minor_version).into_bytes();
        let passed_on = self.headers.end_to_end().filter(|(name, _)| !name.eq_ignore_ascii_case("host"));
        let login = login.map(|login| ("Proxy-Authorization", login));
        add_headers(
            &mut head,
            [("Host", host.as_bytes())].into_iter().chain(passed_on).chain(login).chain([CLOSE]),
        );
        head
    }
}

const CLOSE: (&str, &[u8]) = ("Connection", b"close");

/// Returns the request that asks a proxy for a tunnel to `target`.
pub fn request_for_tunnel(target: &str, login: Option<&[u8]>) -> Vec<u8> {
    let mut head = format!("CONNECT {target} HTTP/1.1\r\n").into_bytes();
    let login = login.map(|login| ("Proxy-Authorization", login));
    add_headers(&mut head, [("Host", target.as_bytes())].into_iter().chain(login));
    head
}

impl ResponseHead {
    pub async fn read(source: &mut (impl AsyncBufRead + Unpin)) -> Result<Self> {
        let bytes = read_head(source).await?;
        let mut headers = vec![httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut response = httparse::Response::new(&mut headers);
        ensure!(response.parse(&bytes)?.is_complete(), "the answer is empty");
        Ok(Self {
            status: response.code.unwrap_or_default(),
            reason: response.reason.unwrap_or_default().to_owned(),
            headers: Headers::copy_of(response.headers),
        })
    }

    /// Another head follows an interim one, such as `100 Continue`.
    pub fn is_interim(&self) -> bool {
        self.status < 200
    }

    pub fn for_next_hop(&self) -> Vec<u8> {
        let mut head = format!("HTTP/1.1 {:03} {}\r\n", self.status, self.reason).into_bytes();
        add_headers(&mut head, self.headers.end_to_end().chain((!self.is_interim()).then_some(CLOSE)));
        head
    }
}

impl Headers {
    fn copy_of(parsed: &[httparse::Header]) -> Self {
        Self(parsed.iter().map(|header| (header.name.to_owned(), header.value.to_owned())).collect())
    }

    pub fn values(&self, wanted: &str) -> Vec<&[u8]> {
        self.0
            .iter()
            .filter(|(name, _)| name.eq_ignore_ascii_case(wanted))
            .map(|(_, value)| &value[..])
            .collect()
    }

    fn end_to_end(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let all = self.0.iter().map(|(name, value)| (name.as_str(), value.as_slice()));
        all.filter(|(name, _)| !HOP_BY_HOP.iter().any(|hop| hop.eq_ignore_ascii_case(name)))
    }

    /// Refuses whatever two servers could read differently.
    fn body_length(&self) -> Result<BodyLength> {
        Ok(match (&self.values("content-length")[..], &self.values("transfer-encoding")[..]) {
            ([], []) => BodyLength::Bytes(0),
            ([digits], []) if digits.iter().all(u8::is_ascii_digit) => {
                BodyLength::Bytes(str::from_utf8(digits)?.parse()?)
            }
            ([], [coding]) if coding.eq_ignore_ascii_case(b"chunked") => BodyLength::Chunked,
            _ => bail!("the length of the request is ambiguous"),
        })
    }
}

fn add_headers<'a>(head: &mut Vec<u8>, headers: impl Iterator<Item = (&'a str, &'a [u8])>) {
    for (name, value) in headers {
        head.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
    }
    head.extend(b"\r\n");
}

/// Reads up to and including the first empty line.
async fn read_head(source: &mut (impl AsyncBufRead + Unpin)) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    let mut source = source.take(HEAD_LIMIT as u64);
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        if source.read_until(b'\n', &mut head).await? == 0 {
            ensure!(head.len() < HEAD_LIMIT, "a head holds at most {} bytes", grouped(HEAD_LIMIT));
            bail!("the connection closed");
        }
    }
    Ok(head)
}

/// Copies one request's body, and not a byte more. Chunks lose their extensions and trailers.
pub async fn copy_body(
    length: BodyLength,
    source: &mut (impl AsyncBufRead + Unpin),
    sink: &mut (impl AsyncWrite + Unpin),
) -> Result<()> {
    if let BodyLength::Bytes(count) = length {
        return copy_exactly(count, source, sink).await;
    }
    loop {
        let mut line = Vec::new();
        source.take(HEAD_LIMIT as u64).read_until(b'\n', &mut line).await?;
        let parsed = httparse::parse_chunk_size(&line);
        let Ok(httparse::Status::Complete((_, size))) = parsed else { bail!("a chunk has no size") };
        sink.write_all(format!("{size:x}\r\n").as_bytes()).await?;
        if size > 0 {
            copy_exactly(size, source, sink).await?;
            source.read_exact(&mut [0; "\r\n".len()]).await.context("a chunk has no end")?;
        }
        sink.write_all(b"\r\n").await?;
        if size == 0 {
            return Ok(());
        }
    }
}

async fn copy_exactly(
    count: u64,
    source: &mut (impl AsyncBufRead + Unpin),
    sink: &mut (impl AsyncWrite + Unpin),
) -> Result<()> {
    ensure!(tokio::io::copy_buf(&mut source.take(count), sink).await? == count, "the body ends early");
    Ok(())
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    async fn passed_on(request: &mut &[u8]) -> Result<Vec<u8>> {
        let head = RequestHead::read(request).await?;
        let mut sent = head.for_next_hop("/", "judged.example", None);
        copy_body(head.body, request, &mut sent).await?;
        Ok(sent)
    }

    #[tokio::test]
    async fn one_request_is_passed_on_and_nothing_that_follows_it() {
        let cases = [
            ("HOST: other.example\r\nProxy-Authorization: own\r\nX-Kept: 1\r\n\r\n", "X-Kept: 1\r\n", ""),
            ("Content-Length: 2\r\n\r\nab", "Content-Length: 2\r\n", "ab"),
            (
                "Transfer-Encoding: chunked\r\n\r\n02;x=y\r\nab\r\n0\r\nTrailer: z\r\n\r\n",
                "Transfer-Encoding: chunked\r\n",
                "2\r\nab\r\n0\r\n\r\n",
            ),
        ];
        for (rest, headers, body) in cases {
            let request =
                format!("PUT http://a.example/ HTTP/1.1\r\n{rest}GET http://b.example/ HTTP/1.1\r\n\r\n");
            let expected =
                format!("PUT / HTTP/1.1\r\nHost: judged.example\r\n{headers}Connection: close\r\n\r\n{body}");
            assert_eq!(passed_on(&mut request.as_bytes()).await.unwrap(), expected.as_bytes());
        }
    }

    #[tokio::test]
    async fn a_request_that_could_be_read_in_two_ways_is_refused() {
        let ambiguous = [
            "Content-Length: 1\r\nContent-Length: 2",
            "Content-Length: +1",
            "Content-Length: 1\r\nTransfer-Encoding: chunked",
            "Transfer-Encoding: chunked, identity",
            "Content-Length : 1",
            "X: folded\r\n Content-Length: 1",
        ];
        for headers in ambiguous {
            let request = format!("PUT http://a.example/ HTTP/1.1\r\n{headers}\r\n\r\n0\r\n\r\n");
            assert!(passed_on(&mut request.as_bytes()).await.is_err(), "{headers}");
        }
    }

    const HEADERS: &str = "\r\n¦\r\n¦\n¦\r¦: ¦ ¦0¦2¦ab¦;¦X: 1\r\n¦Host: b.example\r\n¦Content-Length: ¦Content-Length: 2\r\n¦\
        Transfer-Encoding: chunked\r\n¦\r\n2\r\nab\r\n¦0\r\n\r\n¦ffffffffffffffff¦GET / HTTP/1.1\r\n";

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn what_is_passed_on_is_exactly_one_request(rest in junk::bytes(HEADERS)) {
            let request = [b"PUT http://a.example/ HTTP/1.1\r\n", &rest[..], b"\r\n\r\n"].concat();
            if let Ok(sent) = passed_on(&mut &request[..]).now_or_never().unwrap() {
                let mut unread = &sent[..];
                prop_assert_eq!(&passed_on(&mut unread).now_or_never().unwrap().unwrap(), &sent);
                // The empty line after the last chunk is never read.
                prop_assert!(matches!(unread, b"" | b"\r\n"));
            }
        }

        #[test]
        fn an_answer_that_is_passed_on_reads_the_same(status in "[0-9]{3}( [ -~é]{0,3})?", rest in junk::bytes(HEADERS)) {
            let rewritten = |mut answer: &[u8]| {
                ResponseHead::read(&mut answer).now_or_never().unwrap().map(|head| head.for_next_hop()).ok()
            };
            if let Some(sent) = rewritten(&[b"HTTP/1.1 ", status.as_bytes(), b"\r\n", &rest[..], b"\r\n\r\n"].concat()) {
                prop_assert_eq!(rewritten(&sent), Some(sent.clone()));
            }
        }
    }
}
