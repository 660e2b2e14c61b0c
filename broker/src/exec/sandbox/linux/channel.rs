//! What a holder and its init say to each other. Both run the same binary, so this may change freely.
//!
//! The init sends its process number, and then one answer for each order. An answer is a `Result` with a
//! text for its error. A message can carry three descriptors.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use snaga_shared::frame;

use crate::exec::program::Program;
use crate::exec::sandbox::confinement::{Confinement, NetworkTable};

const PREFIX: usize = size_of::<u32>();

#[derive(Serialize, Deserialize)]
pub enum InitOrder {
    /// This comes with the program's streams, and is answered with its number outside the sandbox.
    Spawn(Box<Program>, Confinement),
    Collect,
    /// This is answered with a TCP socket that belongs to the commands' network.
    Socket {
        is_ipv6: bool,
    },
    Table(NetworkTable),
}

pub struct Channel(pub UnixStream);

impl Channel {
    pub fn send(&self, message: &impl Serialize, descriptors: Vec<OwnedFd>) -> io::Result<()> {
        let frame = frame::encode(message)?;
        let descriptors = Vec::from_iter(descriptors.iter().map(AsFd::as_fd));
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        let sent =
            retry_on_intr(|| sendmsg(&self.0, &[IoSlice::new(&frame)], &mut control, SendFlags::NOSIGNAL))?;
        (&self.0).write_all(&frame[sent..])
    }

    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<OwnedFd>)> {
        let mut prefix = [0; PREFIX];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let received = retry_on_intr(|| {
            recvmsg(&self.0, &mut [IoSliceMut::new(&mut prefix)], &mut control, RecvFlags::CMSG_CLOEXEC)
        })?;
        let descriptors = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(descriptors) => Some(descriptors.collect()),
            _ => None,
        });
        (&self.0).read_exact(&mut prefix[received.bytes..])?;
        let mut body = vec![0; u32::from_be_bytes(prefix) as usize];
        (&self.0).read_exact(&mut body)?;
        Ok((frame::decode(&body)?, descriptors.unwrap_or_default()))
    }
}
