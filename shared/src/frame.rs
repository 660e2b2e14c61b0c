//! Frames: a big-endian `u32` length, then that many bytes of MessagePack with named fields.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio_util::bytes::BytesMut;
use tokio_util::codec::{FramedRead, LengthDelimitedCodec};

use crate::limits;

/// A stream of frame bodies. A length past the limit is an error before its body is read.
pub type Reader<R> = FramedRead<R, LengthDelimitedCodec>;

const PREFIX: usize = size_of::<u32>();

pub fn reader<R: AsyncRead>(source: R) -> Reader<R> {
    LengthDelimitedCodec::builder().max_frame_length(limits::FRAME).new_read(source)
}

/// Returns a whole frame, its length prefix included.
pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut frame = vec![0; PREFIX];
    rmp_serde::encode::write_named(&mut frame, message).map_err(io::Error::other)?;
    let length = frame.len() - PREFIX;
    if length > limits::FRAME {
        let cause = format!("a frame of {length} bytes is past the limit of {}", limits::FRAME);
        return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
    }
    frame[..PREFIX].copy_from_slice(&(length as u32).to_be_bytes());
    Ok(frame)
}

pub fn decode<T: DeserializeOwned>(body: &[u8]) -> io::Result<T> {
    let mut decoder = rmp_serde::Deserializer::from_read_ref(body);
    // The decoder refuses the level at which its count runs out.
    decoder.set_max_depth(limits::DEPTH + 1);
    T::deserialize(&mut decoder).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

/// Decodes what a [`Reader`] yielded, where the end of the stream is an error.
pub fn expect<T: DeserializeOwned>(next: Option<io::Result<BytesMut>>) -> io::Result<T> {
    match next {
        Some(body) => decode(&body?),
        None => Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the connection closed")),
    }
}

pub async fn write(sink: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> io::Result<()> {
    sink.write_all(&encode(message)?).await
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Event, EventKind, Message, Request, SessionState};

    fn reread<T: DeserializeOwned>(value: serde_json::Value) -> io::Result<T> {
        decode(&encode(&value)?[PREFIX..])
    }

    #[test]
    fn clients_tolerate_what_a_later_broker_adds() {
        let event: Event = reread(json!({"seq": 3, "at": 1, "type": "novel", "with": {"a": [1]}})).unwrap();
        assert!(matches!(event.kind, EventKind::Unknown));
        assert_eq!(event.seq.0, 3);
        assert!(matches!(reread(json!({"type": "novel", "field": 1})).unwrap(), Message::Unknown));
        assert_eq!(reread::<SessionState>(json!("novel")).unwrap(), SessionState::Unknown);
    }

    #[test]
    fn a_request_with_an_unknown_name_or_field_is_refused_by_name() {
        let name = reread::<Request>(json!({"teleport": {}})).unwrap_err();
        assert!(name.to_string().contains("teleport"), "{name}");
        let field = reread::<Request>(json!({"kill": {"session": 1, "gently": true}})).unwrap_err();
        assert!(field.to_string().contains("gently"), "{field}");
    }

    #[test]
    fn deep_nesting_is_an_error_and_not_a_stack_overflow() {
        let arrays_within_arrays = vec![0x91; 1 << 20];
        assert!(decode::<serde::de::IgnoredAny>(&arrays_within_arrays).is_err());
    }
}
